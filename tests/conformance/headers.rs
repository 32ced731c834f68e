//! No header is silently a row, and no row is silently a title. `echo` takes `name` and `note`.

use crate::harness::{Outcome, Place};

const ROWS: &str = "Ada\tOslo\nBo\tRome\n";

fn echo(content: impl AsRef<[u8]>, flags: &str) -> Outcome {
    Place::with("in.csv", content).run(&format!("@echo in.csv {flags}"))
}

#[track_caller]
fn is_quiet(outcome: Outcome, rows: &str) {
    assert!(!outcome.messages.contains("warning"), "{outcome}");
    assert_eq!(outcome.ok(), rows);
}

#[test]
fn a_header_that_lacks_a_field_is_an_error() {
    let content = "Town,Name\nOslo,Ada\nRome,Bo\n";
    echo(content, "").fails(&["no column is named `note`", "Town, Name", "--column note=", "--no-header"]);
    is_quiet(echo(content, "--column note=town"), ROWS);
    is_quiet(echo(content, "--no-header"), "Town\tName\nOslo\tAda\nRome\tBo\n");
}

#[test]
fn a_header_of_other_names_is_refused() {
    for header in ["Person,Town", "who,where"] {
        let content = format!("{header}\nAda,Oslo\nBo,Rome\n");
        echo(&content, "").fails(&[header, "looks like a header", "name, note", "--no-header"]);
        echo(&content, "--header").fails(&[&header.replace(',', ", "), "name, note", "--by-position"]);
        is_quiet(echo(&content, "--no-header"), &format!("{}\n{ROWS}", header.replace(',', "\t")));
        is_quiet(echo(&content, "--by-position"), ROWS);
    }
    is_quiet(echo("Ada,Oslo\nBo,Rome\n", ""), ROWS);
}

#[test]
fn a_title_does_not_hide_the_header() {
    let content = "Staff list,March 2024\nname,note\nAda,Oslo\nBo,Rome\n";
    echo(content, "").fails(&["Staff list,March 2024", "title", "--no-header"]);
    is_quiet(echo(content, "--header"), ROWS);
    is_quiet(echo("Staff list\nMarch,\n\nname,note\nAda,Oslo\nBo,Rome\n", ""), ROWS);
}

#[test]
fn a_header_below_many_rows_drops_none_of_them() {
    let content = "Ada,Oslo\nBo,Rome\n".repeat(5) + "name,note\n";
    echo(&content, "").fails(&["`name,note` looks like a header"]);
    assert_eq!(echo(content, "--no-header").ok(), ROWS.repeat(5) + "name\tnote\n");
}

#[test]
fn a_repeated_header_is_left_out_with_a_warning() {
    for again in ["name,note", "\u{feff}name,note", "\"Name\",\"Note\""] {
        for size in [5, 1000] {
            let outcome =
                echo(format!("name,note\nAda,Oslo\n{again}\nBo,Rome\n"), &format!("--split-size {size}"));
            assert_eq!(outcome.says(0, &["in.csv repeats its header"]).out, ROWS);
        }
    }
}

#[test]
fn a_row_may_lack_only_the_columns_that_no_field_reads() {
    is_quiet(echo("name,note,more\nAda,Oslo,x\nBo,Rome\n", ""), ROWS);
    is_quiet(echo("name,note,\nAda,Oslo,\nBo,Rome,x\n", ""), ROWS);
    echo("name,more,note\nAda,x,Oslo\nBo,Rome\n", "").fails(&["line 3", "2 cells", "not 3"]);
    echo("name,note\nAda,Oslo,x\n", "").fails(&["line 2", "3 cells", "not 2"]);
}

#[test]
fn a_header_may_take_256_kib() {
    let table = |width: usize| format!("name,note,{}\nAda,Oslo\nBo,Rome\n", "x".repeat(width));
    is_quiet(echo(table((256 << 10) - 11), ""), ROWS);
    echo(table(256 << 10), "").fails(&["header", "256 KiB"]);
    echo(format!("{}name,note\n", "other,".repeat(50_000)), "").fails(&["header", "256 KiB"]);
    let long = "x".repeat(300_000);
    is_quiet(echo(format!("Ada,{long}\n"), ""), &format!("Ada\t{long}\n"));
}

#[test]
fn parquet_and_record_files_follow_the_same_rule() {
    let place = Place::with("in.csv", "name,note\nAda,Oslo\nBo,Rome\n");
    place
        .write("other.csv", "town,person\nAda,Oslo\nBo,Rome\n")
        .write("half.csv", "town,name\nOslo,Ada\nRome,Bo\n");
    for name in ["other", "half"] {
        place.shell(&format!("mrhost cat {name}.csv --output-format parquet >{name}.parquet")).ok();
    }
    place.run("@echo other.parquet").fails(&["town, person", "name, note", "--by-position"]);
    is_quiet(place.run("@echo other.parquet --by-position"), ROWS);
    place.run("@echo half.parquet").fails(&["no column is named `note`", "--column note="]);
    is_quiet(place.run("@echo half.parquet --column note=town"), ROWS);

    place.run("@echo in.csv --output-format records >in.mrr").ok();
    is_quiet(place.run("@echo in.mrr"), ROWS);
    is_quiet(place.run("@echo in.mrr --column name=note --column note=name"), "Oslo\tAda\nRome\tBo\n");
    place.run("@typed in.mrr").refused(&["no column is named `id`", "--column id="]);
}
