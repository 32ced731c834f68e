use super::*;
use mrhost_base::control::{Control, Stop};
use mrhost_base::error::{ErrorKind, OrError};
use mrhost_base::types::{Pair, Type};
use mrhost_formats::output::{Layout, Workspace};
use mrhost_shuffle::Store;

fn id(output: &str, task: usize) -> PartId {
    PartId { output: output.into(), phase: Phase::Reduce, task }
}

#[test]
fn a_file_larger_than_the_memory_reads_back_from_any_offset() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut bytes = vec![0; 5 << 20];
    random.fill(&mut bytes);
    let temp = TempFiles::Store(Store::new(std::env::temp_dir(), 1 << 20));
    let fill = |out: &mut (dyn std::io::Write + Send)| {
        out.write_all(&bytes).or_error(ErrorKind::System, || "no room")
    };
    let (file, _lease) = temp.keep("big", &Stop::default(), fill).unwrap();
    for _ in 0..50 {
        let start = random.usize(..bytes.len());
        let end = random.usize(start..=bytes.len());
        assert!(file.read_bytes(start as u64..end as u64).unwrap() == bytes[start..end]);
    }
}

#[test]
fn shared_files_last_as_long_as_any_output_of_their_dataset() {
    let folder = tempfile::tempdir().unwrap();
    let temp = TempFiles::shared(None, folder.path()).unwrap();
    let layout = records_layout(&Pair { key: Type::Unit, value: Type::U64 }).unwrap();
    let control = Control::new(Default::default(), Default::default(), None);
    let workspace = Workspace { control, pool: None, temp_dir: folder.path().into() };
    let write =
        |id: PartId| Part { file: temp.home().write_part(&layout, &id, &workspace, |_| Ok(())).unwrap(), id };
    let parts = [id("a", 0), id("", 0), id("a", 1)].map(write).into();
    let mut outputs = Dataset::seal(temp, parts, &Stop::default()).unwrap().by_output(vec!["b".into()]);
    let counts: Vec<_> = outputs.iter().map(|(name, dataset)| (name.as_str(), dataset.parts.len())).collect();
    assert_eq!(counts, [("", 1), ("a", 2), ("b", 0)]);

    let last = outputs.remove("a").unwrap();
    drop(outputs);
    assert!(last.parts[1].file.read_bytes(0..4).is_ok());
    drop(last);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn only_a_pipeline_puts_its_named_outputs_in_folders() {
    let layout = Layout::new("csv.gz".parse().unwrap(), &Pair { key: Type::Unit, value: Type::U64 }).unwrap();
    let name = |output, naming| id(output, 7).file_name(&layout, naming);
    assert_eq!(name("", Naming::Pipeline).unwrap(), "part-r-00007.csv.gz");
    assert_eq!(name("", Naming::Streaming).unwrap(), "part-00007.gz");
    assert_eq!(name("day=1/late", Naming::Hadoop).unwrap(), "day=1/late-r-00007.csv.gz");
    assert_eq!(name("day=1/late", Naming::Pipeline).unwrap(), "_late/day=1/part-r-00007.csv.gz");
    for unhidden in ["a=b", "SUCCESS", "delta_log"] {
        assert!(name(unhidden, Naming::Pipeline).unwrap_err().to_string().contains("cannot name an output"));
    }
}
