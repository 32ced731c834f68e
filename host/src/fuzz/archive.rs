//! Reads any bytes as an archive.

use mrhost_formats::input::InputOptions;
use mrhost_formats::unpacker;
use mrhost_storage::{Found, Source, Unpacker};

pub const NAMES: [&str; 3] = ["f.zip", "f.tar", "f.tgz"];

/// Every member that is listed must lie below the archive, and have as many bytes as it is said to.
pub fn archive(name: &str, content: &[u8]) {
    let (control, temp_dir) = (super::control(), std::env::temp_dir());
    let unpacker = Unpacker {
        most_bytes: Some(1 << 20),
        ..unpacker(&InputOptions::default(), &control, &temp_dir, 1 << 20)
    };
    let file = Found::File(Source::memory(name, content.to_vec().into()));
    for member in unpacker.unpack(vec![file], "").unwrap_or_default() {
        let Found::File(member) = member else { panic!("a member is a stream") };
        assert!(member.name.starts_with(name) && !member.name.split('/').any(|part| part == ".."));
        assert_eq!(member.read_bytes(0..member.size).map(|bytes| bytes.len() as u64).ok(), Some(member.size));
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    #[test]
    fn a_damaged_archive_is_refused_or_has_whole_members() {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let mut tar = tar::Builder::new(Vec::new());
        for name in ["a".into(), "b/".repeat(80) + "c"] {
            zip.start_file(&name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(b"row\n").unwrap();
            let mut header = tar::Header::new_gnu();
            header.set_size(4);
            tar.append_data(&mut header, &name, &b"row\n"[..]).unwrap();
        }
        let tar = tar.into_inner().unwrap();
        let packed = mrhost_formats::Codec::Gzip.compress(&tar).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for (name, whole) in super::NAMES.into_iter().zip([zip.finish().unwrap().into_inner(), tar, packed]) {
            for _ in 0..1000 {
                let mut bytes = whole.clone();
                bytes[random.usize(..whole.len())] = random.u8(..);
                bytes.truncate(random.usize(..4 * whole.len()));
                super::archive(name, &bytes);
            }
        }
    }
}
