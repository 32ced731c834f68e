//! `mrhost stream` follows Hadoop Streaming's protocol. The commands here are the machine's own.

mod rules;

use std::path::Path;

use crate::harness::{Outcome, Place, gzip, prose, wait_until};

const LIBRARY: &str = "org.apache.hadoop.mapred.lib";

fn stream(place: &Place, arguments: &str) -> Outcome {
    place.stream(&format!("--unsandboxed -input in {arguments}"))
}

fn result(input: &str, arguments: &str) -> String {
    stream(&Place::with("in", input), arguments).ok()
}

/// A place with some input, and a shell script called `script`.
fn with_script(input: &str, script: &str) -> Place {
    let place = Place::with("in", input);
    place.write("script", format!("#!/bin/sh\n{script}\n"));
    place
}

#[test]
fn lines_are_cut_at_the_first_tab_and_keep_their_bytes() {
    assert_eq!(result("b\tx\ty\r\na\n\nb\t1", "-mapper cat"), "\t\na\t\nb\tx\ty\nb\t1\n");
    assert_eq!(result("b\na\n", "-mapper cat -reducer NONE"), "b\t\na\t\n");
    assert_eq!(result("b\na\n", "-mapper cat -reducer 'tr \\t :'"), "a:\t\nb:\t\n");
    let place = Place::with("in", b"\xff\t\xfe\n");
    stream(&place, "-mapper cat -reducer cat -output out").ok();
    assert_eq!(place.bytes("out/part-00000"), b"\xff\t\xfe\n");
}

#[test]
fn any_file_is_read_as_lines_and_any_folder_gets_lines() {
    let place = Place::with("in", "z\n");
    place.write("a.csv", "x,\"y\n").write("b.json.gz", gzip("{\n"));
    stream(&place, "-input a.csv,file://$PWD/b.json.gz -mapper cat -output out.csv").ok();
    assert_eq!(place.text("out.csv/part-00000"), "x,\"y\t\nz\t\n{\t\n");
}

#[test]
fn parts_have_hadoops_names() {
    let place = Place::with("in", "a\n");
    let names = |flags: &str| {
        stream(&place, &format!("-mapper cat -output out --overwrite {flags}")).ok();
        place.names("out")
    };
    assert_eq!(names("-D mapred.reduce.tasks=2"), ["_SUCCESS", "part-00000", "part-00001"]);
    assert_eq!(names("-numReduceTasks 0"), ["_SUCCESS", "part-00000"]);
    assert_eq!(names("-numReduceTasks 3 -lazyOutput"), ["_SUCCESS", "part-00002"]);
    let codec = "-D mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec";
    assert_eq!(names(&format!("-D mapred.output.compress=true {codec}")), ["_SUCCESS", "part-00000.gz"]);
    assert_eq!(place.shell("gunzip < out/part-00000.gz").ok(), "a\t\n");
    assert_eq!(names("-D mapred.output.compress=true"), ["_SUCCESS", "part-00000.deflate"]);
}

#[test]
fn separators_and_key_fields_move_the_cut() {
    let map = "-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=2 -mapper cat";
    assert_eq!(result("b.1.x.y\na.2\na.1.z\n", map), "a.1\tz\na.2\t\nb.1\tx.y\n");
    let reduce =
        "-D stream.reduce.input.field.separator=: -D stream.reduce.output.field.separator=- -reducer cat";
    assert_eq!(result("a.1.x-y\n", &format!("{map} {reduce}")), "a.1:x\ty\n");
    assert_eq!(result("a\tb\n", "-mapper cat -D mapred.textoutputformat.separator=,"), "a,b\n");
}

#[test]
fn key_fields_give_a_secondary_sort() {
    let place = Place::with("in", "a\t9\tx\nb\t1\ty\na\t10\tz\nb\t2\tw\n");
    let flags = format!(
        "-D stream.num.map.output.key.fields=2 -D mapred.text.key.partitioner.options=-k1,1 \
        -D mapred.output.key.comparator.class={LIBRARY}.KeyFieldBasedComparator \
        -D 'mapred.text.key.comparator.options=-k1,1 -k2,2nr' -partitioner {LIBRARY}.KeyFieldBasedPartitioner"
    );
    stream(&place, &format!("{flags} -mapper cat -combiner cat -reducer cat -numReduceTasks 2 -output out"))
        .ok();
    assert_eq!(place.text("out/part-00000"), "b\t2\tw\nb\t1\ty\n");
    assert_eq!(place.text("out/part-00001"), "a\t10\tz\na\t9\tx\n");
}

#[test]
fn input_formats_say_what_a_mapper_reads() {
    assert_eq!(result("a\nbb\nc\n", "-mapper 'wc -l' -inputformat NLineInputFormat"), "1\t\n".repeat(3));
    let lines = "-inputformat NLineInputFormat -D mapred.line.input.format.linespermap=2 -reducer NONE";
    assert_eq!(result("a\nbb\nc\n", &format!("{lines} -mapper 'paste -s'")), "0\ta\t2\tbb\n5\tc\n");
    assert_eq!(result("b;a;", "-mapper cat -D 'textinputformat.record.delimiter=;'"), "a\t\nb\t\n");
    let pairs = "-inputformat KeyValueTextInputFormat -D key.value.separator.in.input.line==";
    assert_eq!(result("b=1=2\na\n", pairs), "a\t\nb\t1=2\n");

    let place = Place::with("in", "b\t1\na\t2\n");
    stream(&place, "-mapper cat -output pairs -outputformat SequenceFileOutputFormat").ok();
    assert_eq!(place.names("pairs"), ["_SUCCESS", "part-00000"]);
    let read = "--unsandboxed -input pairs -inputformat SequenceFileAsTextInputFormat -mapper cat";
    assert_eq!(place.stream(read).ok(), "a\t2\nb\t1\n");
}

#[test]
fn settings_keep_a_file_in_one_mapper() {
    let place = Place::with("in", format!("{:999}\n", "").repeat(5000));
    let mappers = |flags| stream(&place, &format!("-mapper 'wc -l' {flags}")).ok().lines().count();
    assert_eq!(
        ["", "-D mapred.map.tasks=1", "-D mapred.min.split.size=9223372036854775807"].map(mappers),
        [2, 1, 1]
    );
}

#[test]
fn a_combiner_may_answer_in_any_order() {
    let sum = r#"awk '{ sums[$1] += $2 } END { for (word in sums) print word "\t" sums[word] }' | sort -r"#;
    let input: String = (0..3000).map(|line| format!("w{}\t1\n", line % 300)).collect();
    let place = with_script(&input, sum);
    let combined = stream(&place, "-mapper cat -combiner script -numReduceTasks 3");
    assert_eq!(combined.counter("COMBINE_OUTPUT_RECORDS"), 300);
    let out = combined.ok();
    assert!(out.lines().count() == 300 && out.lines().all(|line| line.ends_with("\t10")));
}

#[test]
fn aggregate_names_what_it_cannot_do() {
    assert_eq!(result("LongValueSum:a\t2\nLongValueSum:a\t3\n", "-mapper cat -reducer aggregate"), "a\t5\n");
    for (line, words) in [("LongValueSum:a\tx", "not a whole number"), ("LongSum:a\t1", "`LongValueSum`?")] {
        stream(&Place::with("in", line), "-mapper cat -reducer aggregate").fails(&[words, "key: Long"]);
    }
}

#[test]
fn standard_error_counts_reports_and_logs() {
    let script = "cat; printf 'reporter:counter:my group,seen,2\\nreporter:status:busy\\nhello\\n' >&2";
    let outcome =
        stream(&with_script("a\n", script), "-mapper script -reducer script -v --report report.json");
    assert_eq!(outcome.counter("my group.seen"), 4);
    assert!(!outcome.says(0, &["status: busy", "hello"]).messages.contains("reporter:"));
}

#[test]
fn settings_and_files_reach_the_command() {
    let script = "cat >/dev/null; echo ${map_input_file##*/} ${mapreduce_map_input_file##*/} $mapred_reduce_tasks \
        $mapreduce_task_partition $mapreduce_task_ismap $my_own $GIVEN $(cat other); touch scrap";
    let place = with_script("a\nb\n", script);
    place.write("side", "shipped");
    let flags = "-D my.own=1 -cmdenv GIVEN=2 -files side#other -numReduceTasks 2";
    assert_eq!(
        stream(&place, &format!("{flags} -mapper script -reducer NONE --split-size 1")).ok(),
        "in in 0 0 true 1 2 shipped\t\nin in 0 1 true 1 2 shipped\t\n"
    );
    assert_eq!(
        stream(&place, &format!("{flags} -mapper cat -reducer script")).ok(),
        "2 0 false 1 2 shipped\t\n2 1 false 1 2 shipped\t\n"
    );
    assert!(!place.path("scrap").exists() && place.leftovers().is_empty());
}

#[test]
fn what_would_change_the_result_is_refused_and_tuning_is_ignored() {
    let place = Place::with("in", "a\n");
    for (flags, name) in [
        ("-fs hdfs://name", "-fs"),
        ("-inputreader StreamXmlRecordReader", "-inputreader"),
        ("-maper cat", "`mapper`"),
        ("-D stream.map.output=typedbytes", "stream.map.output"),
        ("-D mapred.output.value.groupfn.class=My", "groupfn"),
        ("-D mapreduce.job.combine.class=My", "mapreduce.job.combine.class"),
        ("-D mapred.reduce.tasks=two", "mapred.reduce.tasks"),
        ("-D mapred.output.compress=true -D mapred.output.compression.codec=Lzo", "Lzo"),
        ("-partitioner com.example.Mine", "com.example.Mine"),
        ("-reducer org.apache.hadoop.mapred.lib.LongSumReducer", "no Java"),
        ("-files missing", "missing does not exist"),
        ("-reducer missing.py", "neither here nor in -files"),
    ] {
        stream(&place, &format!("-mapper cat {flags}")).refused(&[name]);
    }
    let tuned = "-mapper cat -D mapreduce.map.memory.mb=4096";
    assert!(!stream(&place, tuned).says(0, &[]).messages.contains("memory.mb"));
    assert_eq!(
        stream(&place, &format!("{tuned} -verbose")).says(0, &["memory.mb has no effect"]).out,
        "a\t\n"
    );
}

#[test]
fn a_command_that_goes_wrong_neither_hangs_the_job_nor_leaves_output() {
    let cases: [(&str, &[&str]); 6] = [
        ("head -1", &["before the end of its input"]),
        ("seq 200000 >&2; exit 3", &["status 3", "ends with", "  200000"]),
        ("cat; kill -9 $$", &["signal 9"]),
        ("exec <&-; sleep 600", &["--timeout"]),
        ("exec >&- 2>&-; sleep 600", &["--timeout"]),
        ("yes", &["--max-emit"]),
    ];
    for (script, words) in cases {
        let place = with_script(&prose(1, 20_000), script);
        for (role, input) in [("mapper", "its input: in"), ("reducer", "its input: partition 0")] {
            let limits = format!(
                "--max-emit 3M --max-log 1K --timeout {}",
                if words == ["--timeout"] { 1 } else { 60 }
            );
            let outcome = stream(&place, &format!("-mapper cat -{role} script -output out {limits}"));
            outcome.fails(&[words, &[role, "script", input]].concat());
            assert!(!place.path("out").exists() && place.leftovers().is_empty());
        }
    }
    stream(&Place::with("in", "a\n"), "-mapper no-such-program").fails(&["cannot run no-such-program"]);
}

#[test]
fn hadoops_settings_allow_a_bad_end() {
    let input = prose(1, 20_000);
    let first = format!("{}\t\n", input.lines().next().unwrap());
    assert_eq!(result(&input, "-mapper 'head -1' -D stream.minRecWrittenToEnableSkip_=0"), first);
    assert_eq!(result("a\n", "-mapper 'grep b' -D stream.non.zero.exit.is.failure=false"), "");
}

#[test]
fn what_a_command_leaves_running_does_not_hold_the_job() {
    assert_eq!(stream(&with_script("a\n", "sleep 600 & cat"), "-mapper script").ok(), "a\t\n");
}

#[test]
fn a_signal_ends_the_commands_too() {
    let place = with_script("a\n", "echo $$ > $NUMBER.new; mv $NUMBER.new $NUMBER; sleep 600");
    let job = place
        .start("NUMBER=$PWD/number exec mrhost stream --unsandboxed -input in -mapper script -output out");
    wait_until(|| place.path("number").exists());
    job.signal("TERM");
    _ = job.wait().says(143, &["cancelled"]);
    assert!(!Path::new("/proc").join(place.text("number").trim()).exists());
    assert!(!place.path("out").exists() && place.leftovers().is_empty());
}

#[test]
fn a_slow_command_has_the_timeout_for_each_line() {
    // It reads all twelve lines at once if it can, and prints nothing until the end.
    let script = r#"perl -ne 'select(undef, undef, undef, 0.25); END { print $. }'"#;
    let place = with_script(&"a\n".repeat(12), script);
    for role in ["mapper", "reducer"] {
        assert_eq!(stream(&place, &format!("-mapper cat -{role} script --timeout 2")).ok(), "12\t\n");
    }
}

#[test]
fn a_work_folder_knows_the_shipped_files() {
    let place = with_script("a\n", "cat side -");
    for side in ["one", "two"] {
        place.write("side", format!("{side}\n"));
        assert_eq!(
            stream(&place, "-mapper script -file side --work-dir work").ok(),
            format!("a\t\n{side}\t\n")
        );
    }
}

#[test]
fn a_setting_that_was_meant_to_count_and_does_not_gets_a_warning() {
    let place = Place::with("in", "a\n");
    for (setting, advice) in [
        ("mapred.text.key.comparator.options=-n", "KeyFieldBasedComparator"),
        ("mapreduce.partition.keypartitioner.options=-k1,1", "-partitioner"),
        ("mapreduce.job.reducers=2", "did you mean mapreduce.job.reduces?"),
        ("mapred.reduce.task=2", "did you mean mapred.reduce.tasks?"),
    ] {
        assert_eq!(stream(&place, &format!("-mapper cat -D {setting}")).says(0, &[advice]).out, "a\t\n");
        stream(&place, &format!("-mapper cat -D {setting} --strict")).fails(&[advice]);
    }
    stream(&place, "-mapper cat -D mapreduce.job.tags=a -D mapreduce.job.name=a --strict").ok();
}
