use std::path::Path;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use vhec_compiler::ir::{Bounds, Input, Signature};

use super::Rows;

type Inputs<'a> = &'a [(&'a str, &'a [usize])];

const PAIR: Inputs = &[("x", &[]), ("y", &[])];
const SINGLE: Inputs = &[("x", &[])];
const MIXED: Inputs = &[("age", &[]), ("v", &[2])];
const MATRIX: Inputs = &[("m", &[2, 2])];

fn read(inputs: Inputs, bytes: impl AsRef<[u8]>) -> Result<Rows, String> {
    let input = |&(name, shape): &(&str, &[usize])| Input {
        name: name.to_owned(),
        shape: shape.to_vec(),
        secret: true,
        bounds: Bounds { low: vec![-9.0], high: vec![9.0] },
    };
    let inputs = inputs.iter().map(input).collect();
    let signature = Signature { name: "c".into(), inputs, ..Signature::default() };
    Rows::parse(&signature, bytes.as_ref(), Path::new("rows")).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_reads<T: AsRef<[u8]>>(inputs: Inputs, files: &[T], expected: &[f64]) {
    for file in files {
        let values = read(inputs, file).map(|rows| rows.values);
        assert_eq!(values.as_deref(), Ok(expected), "{:?}", String::from_utf8_lossy(file.as_ref()));
    }
}

#[track_caller]
fn assert_refuses<T: AsRef<[u8]>>(inputs: Inputs, cases: &[(T, &str)]) {
    for (file, cause) in cases {
        let (result, file) = (read(inputs, file), String::from_utf8_lossy(file.as_ref()));
        assert!(result.as_ref().is_err_and(|error| error.contains(cause)), "{file:?}: {result:?}");
    }
}

#[test]
fn tables_read_alike_however_they_were_saved() {
    let files = [
        "0.5,-1\n2,3.25",
        "\u{feff}x,y\r\n0.5,-1\r\n2,3.25\r\n",
        "x,y\r0.5,-1\r2,3.25\r",
        "x;y\n0,5;-1\n2;3,25\n",
        "0,5;-1\n2;3,25\n",
        "sep=;\nx;y\n0.5;-1\n2;3.25\n",
        "x\ty\n0.5\t−1\n2\t3.25\n",
        "x|y\n0.5|-1\n2|3.25\n",
        "# x y\n5.0e-01  -1.0e+00\n2.0e+00   3.25e+00\n",
        "\"x\",\"y\"\n\"0,5\",\"-1\"\n\"2\",\"3,25\"\n",
        "x, y,\n 0.5, -1,\n\n,,\n+2, 3.25,\n\n",
        "Trial results\nExported 2026-03-01\n\nx,y\n0.5,-1\n2,3.25\n",
        "2026 trial\n# Exported: 2026-03-01\nleft,right\n0.5,-1\n2,3.25\n",
        "Trial results,\n0.5,-1\n2,3.25\n",
        ",x,y\n0,0.5,-1\n1,2,3.25\n",
        ",0,1\n0,0.5,-1\n1,2,3.25\n",
        "id,left,right\nA7,0.5,-1\nB2,2,3.25\n",
        ",,left,right\n,,0.5,-1\n,,2,3.25\n",
        "Y (cm),note,X [kg]\n-1,\"a,\nb\",0.5\n3.25,,2\n",
    ];
    assert_reads(PAIR, &files, &[0.5, -1.0, 2.0, 3.25]);
    let utf16: Vec<u8> = "\u{feff}y\tx\n2\t1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_reads(PAIR, &[&utf16[..], b"Gr\xf6\xdfe,Ma\xdf\n1,2"], &[1.0, 2.0]);
}

#[test]
fn a_header_that_names_the_inputs_decides_their_order() {
    let files = [
        "v[1],AGE,v[0]\n3,1,2",
        "v_1,v_0,age\n3,2,1",
        "v2,v1,Age\n3,2,1",
        "v,v,age\n2,3,1",
        "age,height,weight\n1,2,3",
    ];
    assert_reads(MIXED, &files, &[1.0, 2.0, 3.0]);
    let files = ["m[1][1],m[0][0],m_0_1,\"m[1, 0]\"\n4,1,2,3", "m3,m0,m1,m2\n4,1,2,3"];
    assert_reads(MATRIX, &files, &[1.0, 2.0, 3.0, 4.0]);
    let alike: Inputs = &[("a", &[]), ("A", &[]), ("a1", &[]), ("heart_rate", &[])];
    assert_reads(alike, &["Heart Rate,a1,A,a\n4,3,2,1"], &[1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn a_header_is_never_taken_in_the_wrong_order() {
    let cases = [
        ("height,weight,age\n2,3,1", "no column is `v[0]`"),
        ("age,v0\n1,2", "no column is `v[1]`"),
        ("age,v0,v2\n1,2,3", "`v2`"),
        ("age,age,v0,v1\n1,1,2,3", "`age` twice"),
        ("a,b,c,label\n1,2,3,0", "the header has 4 columns"),
    ];
    assert_refuses(MIXED, &cases);
}

#[test]
fn a_mistyped_row_is_never_passed_over() {
    let cases = [
        ("O.5,1\n2,3", "row 1, column 1 (`x`, line 1): `O.5` is not a number"),
        ("abc,1\n2,3", "`abc` is not"),
        ("1..2,3x\n2,3", "`1..2` is not"),
        ("N/A,#DIV/0!\n2,3", "`N/A` is not"),
        ("NaN,nan\n2,3", "row 1, column 1 (`x`, line 1): NaN"),
        ("a,b\nabc,def\n2,3", "row 1, column 1 (`x`, line 2)"),
        ("1,2\nx,y\n2,3", "row 2, column 1"),
        ("1\n2,3", "row 1 (line 1): found 1 value, expected 2"),
        ("x,y\r\n\r\n1,2\r\n\r\n3,\r\n", "row 2, column 2 (`y`, line 5): the value is missing"),
        ("x,y\n1,2,3", "found 3 values, expected 2"),
        ("y,x\n1,9.5", "row 1, column 2 (`x`, line 2): 9.5 is outside the declared range -9..9"),
        ("x,y,note\n1,2,\"oops\n3,4,fine\n", "a quote is never closed"),
        ("id,x,y\n1,1,2\nTotal,1,2", "marks a summary"),
        ("x,y\n", "no rows"),
        ("", "no rows"),
    ];
    assert_refuses(PAIR, &cases);
    assert_refuses(
        SINGLE,
        &[
            ("l.5\n2", "`l.5`"),
            ("5 kg\n2", "`5 kg`"),
            ("x\n\"\"\n2", "is missing"),
            ("value\nabc\n2", "`abc`"),
            ("x\n0,5", "found 2"),
        ],
    );
}

#[test]
fn a_mark_with_two_readings_is_refused() {
    let cases = [
        ("1,250;2\n", "`1,250` may be a decimal mark or a thousands separator"),
        ("1.250;2\n", "`1.250` may be"),
        ("0,5;1.250\n", "in the same file"),
    ];
    assert_refuses(PAIR, &cases);
    assert_reads(PAIR, &["1,250;0,5", "1.250;0.5", "1.250,0.5"], &[1.25, 0.5]);
}

#[test]
fn whatever_is_left_out_is_noted() {
    let rows = read(PAIR, "Results\nid,left,right\n7,1,2\n,,\n").unwrap();
    let notes = [
        "left out the title, up to line 1",
        "line 2 is taken as a header, and the columns in order",
        "left out column `id`, which is not an input",
        "left out 1 line with only empty cells",
    ];
    assert_eq!(rows.notes(), notes);
    assert!(read(PAIR, "y,x\n1,2\n").unwrap().notes().is_empty());
}

#[test]
fn json_rows_are_objects_or_lists() {
    let files = [
        r#"[{"age": 1, "v": [2, 3]}, {"v": [5, "6"], "Age": 4, "id": "b"}]"#,
        "{\"age\": 1, \"v\": [2, 3]}\r\n\r\n{\"age\": [4], \"v\": [5, 6]}\n",
        "[[1, 2, 3], [4, 5, 6]]",
        "[1, 2, 3]\n[4, 5, 6]",
    ];
    assert_reads(MIXED, &files, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let files = [
        r#"{"m": [[1, 2], [3, 4]]}"#,
        r#"{"m": [1, 2, 3, 4]}"#,
        "[[[1, 2], [3, 4]]]",
        "[1, 2, 3, 4]",
    ];
    assert_reads(MATRIX, &files, &[1.0, 2.0, 3.0, 4.0]);
    assert_reads(SINGLE, &["[1, 2]", "[[1], [2]]"], &[1.0, 2.0]);
}

#[test]
fn json_faults_name_their_place() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let cases = [
        (r#"[{"age": 1, "v": [2, 3]}, {"age": 1}]"#, "row 2: `v` is missing"),
        (r#"{"age": 1, "v": [2]}"#, "`v` has 1 value, expected 2"),
        (r#"{"age": 1, "age": 2, "v": [2, 3]}"#, "`age` is given twice"),
        (r#"{"age": 1, "v": [2, NaN]}"#, "row 1, column 3 (`v[1]`): NaN"),
        (r#"{"age": -Infinity, "v": [2, 3]}"#, "column 1 (`age`): -inf is outside"),
        (r#"{"age": null, "v": [2, 3]}"#, "column 1 (`age`): the value is missing"),
        ("[1, 2, 3]\n[4, 5,", "not valid JSON: EOF while parsing a value at line 2"),
        (&deep, "not valid JSON"),
        ("[]", "no rows"),
    ];
    assert_refuses(MIXED, &cases);
    assert_refuses(MATRIX, &[(r#"{"m": [[1, 2, 3], [4]]}"#, "3 values, expected 2")]);
}

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

#[test]
fn arrays_read_in_any_type_and_order() {
    let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let files = [
        npy("'<f8'", "False", "(2, 3)", &values.map(f64::to_le_bytes).concat()),
        npy("'>f4'", "False", "(2, 3)", &values.map(|value| (value as f32).to_be_bytes()).concat()),
        npy("'<i8'", "False", "(2, 3)", &values.map(|value| (value as i64).to_le_bytes()).concat()),
        npy("'|u1'", "True", "(2, 3)", &[1, 4, 2, 5, 3, 6]),
    ];
    assert_reads(MIXED, &files, &values);
    let files = [
        npy("'|i1'", "False", "(4,)", &[1, 2, 3, 4]),
        npy("'|i1'", "True", "(1, 2, 2)", &[1, 3, 2, 4]),
    ];
    assert_reads(MATRIX, &files, &values[..4]);
    let cases = [
        (npy("'|u1'", "False", "(3, 2)", &[1; 6]), "shape [3, 2]"),
        (npy("'|u1'", "False", "(1000000000000, 3)", &[1; 6]), "does not fit"),
        (npy("'|u1'", "False", "(2, 3)", &[1, 1, 1, 1, 10, 1]), "row 2, column 2 (`v[0]`)"),
        (npy("'|O'", "False", "(1, 3)", &[]), "not real numbers"),
        (npy("[('a', '<f8')]", "False", "(1,)", &[0; 8]), "records"),
    ];
    assert_refuses(MIXED, &cases);
}

#[test]
fn damaged_files_give_whole_rows_in_range_or_an_error() {
    let seeds = [
        b"Title\n,age,v[0],v_1\n0,1,\"2,5\",3\n1,4,5,6\n".to_vec(),
        br#"[{"age": 1, "v": [2, NaN]}, [4, 5, 6]]"#.to_vec(),
        npy("'<i2'", "True", "(2, 3)", &[1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]),
    ];
    let alphabet = b",;\t \"\n\r[]{}()#.-019ve\xff";
    let mut rng = StdRng::seed_from_u64(1);
    for round in 0..20_000 {
        let mut file = seeds[round % seeds.len()].clone();
        for _ in 0..rng.random_range(1..5) {
            let (at, byte) =
                (rng.random_range(0..file.len()), alphabet[rng.random_range(0..alphabet.len())]);
            match rng.random_range(0..3) {
                0 => file[at] = byte,
                1 => file.insert(at, byte),
                _ => drop(file.remove(at)),
            }
        }
        if let Ok(rows) = read(MIXED, &file) {
            assert_eq!(rows.values.len(), 3 * rows.count());
            assert!(rows.values.iter().all(|value| value.abs() <= 9.0));
        }
    }
}
