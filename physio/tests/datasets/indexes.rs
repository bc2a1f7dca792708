//! The statistics, sort order and bloom filters of a dataset.

use io_api::{
    ColumnType, ErrorKind, PhysicalWriter, SortColumn, Source, Value, WriteMode, WriteRequest, col,
    cursor,
};

use crate::support::{Fixture, build_batch, build_column, get_error};

#[test]
fn statistics_cover_stored_missing_and_partition_columns() {
    let fixture = Fixture::new();
    let columns = [
        build_column("age", ColumnType::Int8, [30, 40]),
        build_column("id", ColumnType::Int32, [-5, 2]),
    ];
    fixture.write_file("t/k=1/0.orc", &build_batch(columns));
    fixture.write_ids("t/k=2/0.parquet", [7, 8, 9]);
    let dataset = fixture.open("t");
    for (name, row_group, min, max, null_count) in [
        ("id", None, -5, 9, 0),
        ("id", Some(1), 7, 9, 0),
        ("age", None, 30, 40, 3),
        ("k", None, 1, 2, 0),
        ("k", Some(0), 1, 1, 0),
    ] {
        let actual = dataset.statistics(&col(name), row_group).unwrap();
        let expected = (Some(Value::Int(min)), Some(Value::Int(max)), Some(null_count));
        assert_eq!((actual.min, actual.max, actual.null_count), expected, "{name} {row_group:?}");
    }
    assert_eq!(
        get_error(dataset.statistics(&col("id"), Some(2))).kind(),
        ErrorKind::InvalidRequest
    );
}

#[test]
fn sort_keys_of_all_files_and_bloom_filters_of_any_file_are_reported() {
    let fixture = Fixture::new();
    for (names, sort_keys) in [(["a", "b"], &["a", "b"][..]), (["b", "a"], &["a"])] {
        let batch = build_batch(names.map(|name| build_column(name, ColumnType::Int64, [1, 2])));
        let uri = fixture.uri(&format!("t/{}.parquet", names[0]));
        let request = WriteRequest::new(uri, batch.schema().clone(), WriteMode::CreateNew)
            .with_sort_order(sort_keys.iter().map(|&name| SortColumn::ascending(name)))
            .with_bloom_filter(names[1]);
        fixture.physio().write(&request, cursor(batch.schema().clone(), [Ok(batch)])).unwrap();
    }
    let dataset = fixture.open("t");
    assert_eq!(dataset.sort_order().unwrap().unwrap().to_string(), "a (within each row group)");
    let columns = dataset.bloom_filter_columns().unwrap();
    assert_eq!(Vec::from_iter(columns.iter().map(|column| column.field.name())), ["a", "b"]);
    fixture.write_ids("t/unsorted.parquet", [2, 1]);
    assert_eq!(fixture.open("t").sort_order().unwrap(), None);
}
