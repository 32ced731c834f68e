//! CSV as people save it gives the result of a clean file, or a message that names the cause.

use crate::harness::Place;

fn orders(content: impl AsRef<[u8]>, flags: &str) -> crate::harness::Outcome {
    Place::with("in.csv", content).run(&format!("@typed in.csv {flags}"))
}

const ORDER: &str = "7\tTea\t1234.50\t2024-01-31\t\t\t\t[]\t{}\t\n";

#[test]
fn layout_and_spelling_change_nothing() {
    let files = [
        ("7,Tea,1234.50,2024-01-31,,,,,,\n", ""),
        ("\u{feff}Day , PRICE,extra,Name,ID\r\n 31.01.2024 ,\"1,234.50\",x, Tea ,7\r\n", ""),
        ("Orders of January;;;\n;;;\n\nid;name;price;day\n\n7;Tea;1.234,50;31/01/2024\n;;;\n", ""),
        ("id\tname\tprice\tday\n7.0\t\"Tea\"\t$1,234.5\tJan 31, 2024", ""),
        ("no|name|price|day|at\n7|Tea|1234,5|20240131|NULL\n", "--delimiter '|' --column id=no --null NULL"),
        ("a,b,c,d,e,f,g,h,i,j\n7,Tea,1234.50,2024-01-31,,,,,,\n", "--by-position"),
    ];
    for (content, flags) in files {
        assert_eq!(orders(content, flags).ok(), ORDER, "{content}");
        assert_eq!(orders(content, &format!("{flags} --split-size 5")).ok(), ORDER, "{content}");
    }
    let utf16: Vec<u8> = "\u{feff}id,name,price,day\n7,Tea,1234.5,2024-01-31"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(orders(utf16, "").ok(), ORDER);
}

#[test]
fn what_is_ambiguous_is_named_with_the_flag_that_settles_it() {
    let (date, number) =
        ("id,name,price,day\n7,Tea,1,01/02/2024\n", "id,name,price,day\n7,Tea,\"1,250\",2024-01-31\n");
    orders(date, "").fails(&["line 2", "`01/02/2024`", "--date-order"]);
    assert!(orders(date, "--date-order mdy").ok().contains("2024-01-02"));
    orders(number, "").fails(&["line 2", "`1,250`", "--decimal-mark"]);
    assert!(orders(number, "--decimal-mark comma").ok().contains("\t1.25\t"));
}

#[test]
fn a_cell_that_does_not_fit_is_reported_with_file_line_column_and_value() {
    orders("id,name,price,day\n1,\"a\nb\",1,2024-01-31\n2,Tea,much,2024-01-31\n", "").fails(&[
        "in.csv, line 4",
        "column 3 (price)",
        "`much`",
    ]);
    orders("id,name,day\n", "").fails(&["no column is named `price`", "--column"]);
}

#[test]
fn without_a_header_a_malformed_first_row_is_a_bad_record() {
    let content = "Orders\n7,Tea,1234.50,2024-01-31,,,,,,\n";
    orders(content, "").fails(&["`Orders` looks like a header"]);
    orders(content, "--no-header").fails(&["line 1"]);
    assert_eq!(orders(content, "--no-header --max-bad-records 1").ok(), ORDER);
}

#[test]
fn quoted_separators_and_line_breaks_are_right_at_every_split_size() {
    let content = "name,note\n\"a,\"\"b\"\"\",\"x\ny,z\r\n\"\n5\" nail,\"\n\"\"\n\"\nlast,\n";
    let expected = "name,note\n\"a,\"\"b\"\"\",\"x\ny,z\r\n\"\n\"5\"\" nail\",\"\n\"\"\n\"\nlast,\"\"\n";
    let place = Place::with("in.csv", content);
    for size in 1..=content.len() {
        for input in ["in.csv", "<in.csv"] {
            assert_eq!(
                place.run(&format!("@echo {input} --split-size {size} --output-format csv")).ok(),
                expected,
                "{size}"
            );
        }
    }
}

#[test]
fn a_mapper_of_text_gets_the_lines_of_a_csv_file() {
    assert_eq!(Place::with("in.csv", "b,\"c\nd\"\n").run("@sort in.csv").ok(), "b,\"c\nd\"\n");
}

#[test]
fn the_spreadsheet_flavour_keeps_formulas_as_text() {
    let place = Place::with("in.csv", "=1+1,-2\n");
    assert_eq!(place.run("@echo in.csv --output-format csv").ok(), "name,note\n=1+1,-2\n");
    assert_eq!(
        place.run("@echo in.csv --output-format excel").ok(),
        "\u{feff}\"name\",\"note\"\r\n\"'=1+1\",\"'-2\"\r\n"
    );
}

#[test]
fn text_output_warns_once_of_line_breaks() {
    let outcome =
        Place::with("in.csv", "a,\"b\nc\"\n".repeat(3)).run("@echo in.csv --split-size 8").says(0, &[]);
    assert_eq!(outcome.messages.matches("holds a line break").count(), 1);
}

#[test]
fn a_workbook_is_named_as_such() {
    let place = Place::with("emp.xlsx", b"PK\x03\x04\x14\0\x08\0");
    place.run("@emp-by-id emp.xlsx").fails(&["emp.xlsx", "workbook", "CSV"]);
    place.run("@emp-by-id -o out.xlsx").refused(&["--output-format excel"]);
}
