//! What the explanations share.

use comfy_table::{Table, presets};

use crate::model::units::Resources;

pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header.to_vec())
        .add_rows(rows);
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    table.trim_fmt() + "\n"
}

pub fn pair(amounts: Resources) -> String {
    format!("{}, {}", amounts.cpu, amounts.memory)
}

/// A field selector in which `value` stays text.
pub fn selects(field: &str, value: &str) -> String {
    let escaped = value
        .replace('\\', r"\\")
        .replace(',', r"\,")
        .replace('=', r"\=");
    format!("{field}={escaped}")
}
