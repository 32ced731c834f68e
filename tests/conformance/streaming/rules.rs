//! The rules of Hadoop Streaming for combiners, empty partitions, files of settings, archives and codecs.

use std::path::Path;

use super::{stream, with_script};
use crate::harness::{Place, prose, wait_until};

#[test]
fn cat_needs_no_flag() {
    let place = Place::with("in", "b\t1\r\na\n");
    assert_eq!(place.stream("-input in -mapper /bin/cat -combiner 'cat -' -reducer cat").ok(), "a\t\nb\t1\n");
    place.stream("-input in -mapper 'cat in'").refused(&["--unsandboxed"]);
}

#[test]
fn a_reducer_with_no_input_runs_but_its_output_is_dropped() {
    let place = with_script("a\n", "wc -l; echo reporter:counter:tasks,ended,1 >&2");
    let outcome = stream(&place, "-mapper cat -reducer script -numReduceTasks 5");
    assert_eq!(outcome.counter("tasks.ended"), 5);
    assert_eq!(outcome.ok(), "1\t\n");
    assert_eq!(stream(&Place::with("in", "a\n"), "-mapper 'sed d' -reducer 'wc -l'").ok(), "");
    stream(&place, "-mapper 'sed d' -reducer false").fails(&["status 1"]);
}

#[test]
fn a_combiner_reads_sorted_lines_and_its_new_keys_stay_in_their_partition() {
    let mut random = fastrand::Rng::with_seed(1);
    let input: String = (0..3000).map(|_| format!("w{}\t1\n", random.u32(..500))).collect();
    let place = with_script(&input, "tee lines | sed s/w/vv/; cut -f1 lines | LC_ALL=C sort -c");
    stream(&place, "-mapper cat -numReduceTasks 3 -output plain").ok();
    stream(&place, "-mapper cat -numReduceTasks 3 -output combined -combiner script --split-size 9K").ok();
    for part in ["part-00000", "part-00001", "part-00002"] {
        let expected = place.text(&format!("plain/{part}")).replace('w', "vv");
        assert_eq!(place.text(&format!("combined/{part}")), expected);
    }
}

#[test]
fn a_combiner_gets_every_line_even_where_keys_do_not_repeat() {
    let place = Place::with("in", (0..400_000).map(|key| format!("w{key}\n")).collect::<String>());
    assert_eq!(stream(&place, "-mapper cat -combiner 'tr w v' -reducer 'grep -c v'").ok(), "400000\t\n");
}

#[test]
fn the_input_file_is_a_uri() {
    let place = with_script("a\n", "cat >/dev/null; echo $mapreduce_map_input_file");
    let expected = format!("file:{}\t\n", place.path("in").canonicalize().unwrap().display());
    assert_eq!(place.stream("--unsandboxed -input ./in -mapper script").ok(), expected);
}

#[test]
fn settings_come_from_files_and_several_follow_one_flag() {
    let place = with_script("a\n", "cat >/dev/null; echo $one $two $three $four");
    let properties = "<property><name> one </name><value>&lt;${two}</value></property>\
        <!-- no setting --><property><name>two</name><value>file</value></property>";
    place.write(
        "job.xml",
        format!("\u{feff}<?xml version=\"1.0\"?>\r\n<configuration>{properties}</configuration>"),
    );
    assert_eq!(
        stream(&place, "-jobconf two=2 three=3 -conf job.xml -D four=4 -mapper script").ok(),
        "<2 2 3 4\t\n"
    );
    stream(&place, "-mapper cat -conf script").refused(&["cannot read -conf script"]);
    stream(&place, "-mapper cat -D 'a=${a}'").refused(&["to itself"]);
}

#[test]
fn both_ways_to_name_the_fields_of_a_partition_may_be_given() {
    let fields = "-D num.key.fields.for.partition=1 -D mapred.text.key.partitioner.options=-k2,2";
    let flags = format!("-mapper cat {fields} -partitioner KeyFieldBasedPartitioner --strict");
    assert_eq!(stream(&Place::with("in", "a\n"), &flags).ok(), "a\t\n");
}

#[test]
fn an_archive_is_a_folder_of_its_name() {
    let place = with_script("a\n", "cat >/dev/null; cat lists.tgz/data/words other/data/words");
    place.write("data/words", "shipped\n");
    place.shell("tar czf lists.tgz ./data && python3 -m zipfile -c lists.zip data").ok();
    assert_eq!(
        stream(&place, "-mapper script -archives lists.tgz,lists.zip#other").ok(),
        "shipped\t\n".repeat(2)
    );
    place.shell("tar cPf outside.tar data/../in && ln -s ../in data/link && tar cf linked.tar data").ok();
    place.shell("head -c 100 lists.tgz > short.tgz").ok();
    for (archive, words) in
        [("outside.tar", "outside"), ("linked.tar", "is a link"), ("short.tgz", ""), ("in", ".zip")]
    {
        stream(&place, &format!("-mapper cat -archives {archive}")).refused(&["cannot unpack", words]);
    }
    assert!(place.leftovers().is_empty());
}

#[test]
fn output_can_have_hadoops_snappy_and_lz4() {
    let place = Place::with("in", prose(1, 20_000));
    let expected = place.stream("-input in -mapper cat").ok();
    for (class, suffix) in [("SnappyCodec", "snappy"), ("Lz4Codec", "lz4")] {
        let codec = format!("-D mapred.output.compression.codec=org.apache.hadoop.io.compress.{class}");
        let flags = format!("-mapper cat -D mapred.output.compress=true {codec} -output {class}");
        stream(&place, &flags).ok();
        assert!(place.stream(&format!("-input {class}/part-00000.{suffix} -mapper cat")).ok() == expected);
        stream(&place, &format!("{flags} --overwrite -mapper 'sed d'")).ok();
        assert_eq!(place.stream(&format!("-input {class} -mapper cat")).ok(), "");
    }
}

#[test]
fn no_command_outlives_a_killed_job() {
    for signal in ["HUP", "KILL"] {
        let script = "trap '' HUP IO; sleep 600 & echo $$ $! > $NUMBERS.new; mv $NUMBERS.new $NUMBERS; wait";
        let place = with_script("a\n", script);
        let job =
            place.start("NUMBERS=$PWD/numbers exec mrhost stream --unsandboxed -input in -mapper script");
        wait_until(|| place.path("numbers").exists());
        job.signal(signal);
        // A process that has ended and is not yet reaped has no program.
        let is_alive = |number: &str| Path::new("/proc").join(number).join("exe").exists();
        wait_until(|| !place.text("numbers").split_whitespace().any(is_alive));
    }
}
