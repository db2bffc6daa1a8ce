mod generate;
mod table;
use std::path::Path;
fn root() -> &'static Path { Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap() }
fn main() -> anyhow::Result<()> { let a: Vec<String> = std::env::args().collect();
 if a[1]=="import" { generate::import(Path::new(&a[2]), &a[3]) } else { generate::generate(false) } }
