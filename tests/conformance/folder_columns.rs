//! Folders named `column=value` give their columns to the fields.

use crate::harness::{Outcome, Place};
use crate::web_server::{Server, chunked, ranged};

fn echo(place: &Place, arguments: &str) -> Outcome {
    place.shell(&format!("NO_PROXY=127.0.0.1 mrhost run @echo {arguments} --strict"))
}

#[test]
fn a_folder_gives_its_column_in_every_format() {
    let place = Place::with("t/note=csv/a.csv", "name\nAda\n");
    place.write("t/note=json/a.jsonl", r#"{"name":"Bo"}"#).write("t/note=no header/a", "Cy\n");
    for format in ["parquet", "records"] {
        place
            .write("words", "Di\n")
            .run(&format!("@wordcount words -o t/note={format} --output-format {format}"))
            .ok();
    }
    assert_eq!(echo(&place, "t/note={c,j,n}*").ok(), "Ada\tcsv\nBo\tjson\nCy\tno header\n");
    assert_eq!(echo(&place, "t/note={p,r}* --column name=key").ok(), "Di\tparquet\nDi\trecords\n");
}

#[test]
fn names_match_as_headers_do_and_values_are_unescaped() {
    let place = Place::with("NOTE=a%2Fb%3D%25 c+Z%C3%BCrich/_c0=1/a.csv", "name\nAda\n");
    assert_eq!(echo(&place, "NOTE*").ok(), "Ada\ta/b=% c+Zürich\n");
    assert_eq!(echo(&place, "NOTE* --column note=_c0").ok(), "Ada\t1\n");
}

#[test]
fn the_folder_comes_before_a_column_in_the_file() {
    let place = Place::with("note=folder/a.csv", "note,name\nown,Ada\n");
    place.write("note=folder/b.jsonl", r#"{"name":"Bo","note":"own"}"#).write("note=folder/c", "Cy,own\n");
    assert_eq!(echo(&place, "note=folder").ok(), "Ada\tfolder\nBo\tfolder\nCy\tfolder\n");
}

#[test]
fn values_have_the_fields_types_and_null_is_none() {
    let null = "__HIVE_DEFAULT_PARTITION__";
    let folder = format!("t/day=2024-01-31/price=1.250/at=2024-01-31 13%3A05%3A00/paid={null}/name={null}");
    let place = Place::with(&format!("{folder}/a.jsonl"), r#"{"id":7}"#);
    let row: serde_json::Value = serde_json::from_str(
        &place.run("@typed t --output-format jsonl --decimal-mark , --date-order dmy").ok(),
    )
    .unwrap();
    let fields = ["id", "day", "price", "at", "paid", "name"].map(|field| row[field].to_string());
    assert_eq!(fields, ["7", r#""2024-01-31""#, "1.25", r#""2024-01-31 13:05:00""#, "null", r#""""#]);
}

#[test]
fn a_value_that_does_not_fit_is_an_error() {
    for (folder, why) in [("id=seven", "`seven`"), ("id=__HIVE_DEFAULT_PARTITION__", "not optional")] {
        let place = Place::with(&format!("t/{folder}/a.csv"), "name,price,day\nAda,1,2024-01-31\n");
        place.run("@typed t").fails(&[folder, "does not fit the field `id`", why]);
    }
}

#[test]
fn a_mapper_of_lines_gets_only_the_lines() {
    assert_eq!(Place::with("t/value=1/a", "a\n").run("@sort t").ok(), "a\n");
}

#[test]
fn a_web_address_has_folders_too() {
    let server = Server::start(|request| match request.path.contains("stream") {
        true => chunked(b"name\nAda\n"),
        false => ranged(request, b"name\nBo\n", "1"),
    });
    let address = format!("'{}/note={{stream,a%252Fb}}/a.csv'", server.url);
    assert_eq!(echo(&Place::new(), &address).ok(), "Ada\tstream\nBo\ta/b\n");
}

#[test]
fn a_kept_task_is_not_used_for_another_folder() {
    let place = Place::with("t/note=old/a.csv", "name\nAda\n");
    assert_eq!(echo(&place, "t -r 1 --work-dir work").ok(), "Ada\told\n");
    place.shell("mv t/note=old t/note=new").ok();
    assert_eq!(echo(&place, "t -r 1 --work-dir work").ok(), "Ada\tnew\n");
}

#[test]
fn a_rest_gets_the_columns_of_its_folders() {
    let place = Place::with("t/year=2024/city=Oslo/a.csv", "name\nAda\n");
    place.write("t/year=2025/city=__HIVE_DEFAULT_PARTITION__/b.jsonl", "{\"n\":1.50}\n{\"city\":\"own\"}\n");
    let rows = [
        r#"{"name":"Ada","year":"2024","city":"Oslo"}"#,
        r#"{"n":1.50,"year":"2025","city":null}"#,
        r#"{"year":"2025","city":null}"#,
    ];
    assert_eq!(place.shell("mrhost cat t --output-format jsonl").ok(), rows.join("\n") + "\n");
}

#[test]
fn inspect_and_cat_show_the_folders_of_a_record_file() {
    let place = Place::with("in", "a a\n");
    place.shell("mkdir t && mrhost run @wordcount in -o t/year=2024 --output-format records").ok();
    assert!(place.shell("mrhost inspect t").ok().contains("year: str"));
    assert_eq!(place.shell("mrhost cat t").ok(), "a\t2\t2024\n");
}

#[test]
fn a_time_that_spark_wrote_in_its_own_zone_is_refused() {
    let file = "t/at=2024-01-31 13%3A05%3A00/part-00000-1a2b.c000.csv";
    let place = Place::with(file, "tiny,int,single,day,text,bytes\n1,1,1,2024-01-31,a,b\n");
    place.run("@flat t").fails(&["Spark", "--time-format"]);
    assert!(place.run("@flat t --time-format '%F %T'").ok().contains("2024-01-31 13:05:00"));
}
