//! File systems, addresses and tables that are not a plain local folder.

use crate::harness::{Place, root};
use crate::web_server::{Server, answer};

fn on_nfs() -> Place {
    let place = Place::with("in", "a\n");
    let source = root().join("tests/conformance/nfs.c");
    place.shell(&format!("cc -shared -fPIC -o nfs.so '{}' -ldl", source.display())).ok();
    place
}

#[test]
fn an_output_is_written_and_replaced_without_exchange_or_folder_sync() {
    let place = on_nfs();
    place.shell("LD_PRELOAD=./nfs.so mrhost run @wordcount in -o out -r 2").ok();
    place.shell("LD_PRELOAD=./nfs.so mrhost run @sort in -o out --overwrite").ok();
    assert_eq!(place.names("out"), ["_SUCCESS", "part-r-00000"]);
    assert_eq!((place.text("out/part-r-00000"), place.leftovers()), ("a\n".into(), vec![]));
}

#[test]
fn a_failed_close_fails_the_job() {
    let place = on_nfs();
    place
        .shell("FULL_AT_CLOSE=1 LD_PRELOAD=./nfs.so mrhost run @sort in -o out")
        .fails(&["cannot write part-r-00000", "quota exceeded"]);
    assert!(!place.path("out").exists());
}

#[test]
fn a_mount_point_is_refused_before_any_work_and_a_folder_in_it_is_written() {
    let place = Place::with("in", "a\n");
    place.shell("mkdir volume out").ok();
    let mounted = |job: &str| {
        place
            .shell(&format!("unshare -Urm sh -c 'mount --bind volume out && exec \"$@\"' - mrhost run {job}"))
    };
    mounted("@sort in -o out").refused(&["out is a mount point", "out/result"]);
    mounted("@sort in -o out --overwrite").refused(&["out is a mount point", "out/result"]);
    mounted("@sort in -o out/result").ok();
    assert_eq!(place.text("volume/result/part-r-00000"), "a\n");
}

#[test]
fn another_machines_staging_folder_is_spared_until_it_is_old() {
    let place = Place::with("in", "a\n");
    place
        .write(".mrhost-tmp-0123456789-live/attempt-1", "a")
        .write(".mrhost-tmp-0123456789-old/attempt-1", "a");
    place.shell("touch -d '40 days ago' .mrhost-tmp-0123456789-old").ok();
    place.run("@sort in -o out").ok();
    assert_eq!(place.leftovers(), [".mrhost-tmp-0123456789-live"]);
}

#[test]
fn a_folder_of_named_outputs_alone_is_replaced() {
    let place = Place::with("in", "a\n");
    place.write("out/_SUCCESS", "").write("out/sizes-r-00000.csv", "").write("out/rows-m-00003", "");
    place.run("@sort in -o out --overwrite").ok();
    assert_eq!(place.names("out"), ["_SUCCESS", "part-r-00000"]);
}

#[test]
fn an_unsupported_scheme_is_a_wrong_call() {
    let place = Place::with("in", "a\n");
    for (address, scheme) in [
        ("oss://bucket/out", "oss://"),
        ("dbfs:/mnt/data", "dbfs://"),
        ("FTP://files/out", "ftp://"),
        ("file:///data", "file://"),
    ] {
        for job in ["@sort {}", "@sort in -o {}", "@inverted-index in --file stop-words={}"] {
            place.run(&job.replace("{}", address)).refused(&[scheme, "not supported"]);
        }
    }
    assert_eq!(place.names(""), ["in", "tmp"]);
    place.run("@sort in -o ./gs:/at-12:30").ok();
    assert_eq!(place.run("@sort ./gs:/at-12:30").ok(), "a\n");
}

#[test]
fn a_scheme_in_upper_case_is_no_local_folder() {
    let place = Place::with("in", "a\n");
    let server = Server::start(|_| answer("403 Forbidden", b""));
    let url = &server.url;
    let settings = format!(
        "NO_PROXY=127.0.0.1 AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL_S3={url} AWS_ENDPOINT_URL={url} AWS_ACCESS_KEY_ID=key AWS_SECRET_ACCESS_KEY=secret"
    );
    for job in ["@sort in -o S3://data/guarded", "@sort in -o S3A://data/guarded", "@sort S3://data/guarded"]
    {
        place.shell(&format!("{settings} mrhost run {job}")).fails(&["cannot list s3://data/guarded", "403"]);
    }
    place.run("@sort in -o S3:/data/guarded").refused(&["two slashes"]);
    assert_eq!(place.names(""), ["in", "tmp"]);
}

#[test]
fn an_address_is_refused_where_only_a_path_will_do() {
    let place = Place::with("in", "a\n");
    for flag in ["--work-dir", "--temp-dir", "--report"] {
        for address in ["S3://data/x.json", "gs://data/x.json"] {
            place.run(&format!("@sort in {flag} {address}")).refused(&[flag, "not an address"]);
        }
    }
    assert_eq!(place.names(""), ["in", "tmp"]);
}

#[test]
fn a_table_with_a_log_is_refused_by_name() {
    for (log, format) in [
        ("_delta_log/00000000000000000000.json", "a Delta"),
        ("metadata/v1.metadata.json", "an Iceberg"),
        ("metadata/00001-9c12.gz.metadata.json", "an Iceberg"),
        (".hoodie/hoodie.properties", "a Hudi"),
        ("_spark_metadata/0", "a Spark streaming"),
    ] {
        let place = Place::with("lake/t/data/rows", "deleted\n");
        place.write(&format!("lake/t/{log}"), "log\n");
        for argument in ["lake", "lake/t", "lake/t/data", "'lake/t/*/r*'"] {
            place.run(&format!("@sort {argument}")).fails(&[&format!("lake/t is {format} table")]);
        }
        assert_eq!(place.run("@sort lake/t/data/rows").ok(), "deleted\n");
        let folder = log.split('/').next().unwrap();
        assert_eq!(place.run(&format!("@sort lake/t/{folder} --format text")).ok(), "log\n");
    }
    let place = Place::with("set/data/rows", "a\n");
    assert_eq!(place.write("set/metadata/about", "b\n").run("@sort set").ok(), "a\nb\n");
}

#[test]
fn a_file_that_hadoop_is_still_copying_is_skipped_unless_it_is_named() {
    let place = Place::with("in/a.txt", "a\n");
    place.write("in/b.txt._COPYING_", "b\n").write("in/c._COPYING_/d", "d\n");
    for argument in ["in", "'in/*'", "'in/**/*'"] {
        assert_eq!(place.run(&format!("@sort {argument}")).ok(), "a\n");
    }
    assert_eq!(place.run("@sort in/b.txt._COPYING_").ok(), "b\n");
}
