//! The estimation engine of longfactor. It knows no R types.
//!
//! A [`model::Model`] turns parameters into moments. An [`estimator::Estimator`] compares them with
//! the [`data`] by some loss, which the optimiser minimises, and [`derived`] gives what follows
//! from the estimates. Each module imports only those that are declared above it.

pub mod error;

pub mod control;

mod elementary;

mod lanes;

mod linalg;

pub mod echelon;

mod pairs;

mod random;

mod gauss;

pub mod contrasts;

pub mod expression;

pub mod data;

pub mod family;

pub mod model;

mod optimiser;

mod normal;

pub mod persons;

pub mod inference;

pub mod search;

pub mod estimator;

mod squares;

mod likelihood;

pub mod derived;

pub mod fit;

#[cfg(test)]
mod testing;

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    fn sources(path: &Path) -> Vec<PathBuf> {
        match fs::read_dir(path) {
            Ok(entries) => (entries.flat_map(|entry| sources(&entry.unwrap().path()))).collect(),
            Err(_) if path.is_file() => vec![path.to_owned()],
            Err(_) => vec![path.with_extension("rs")],
        }
    }

    #[test]
    fn imports_run_one_way() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let modules: Vec<&str> = (include_str!("lib.rs").lines())
            .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "))
            .filter_map(|name| name.strip_suffix(';').filter(|&name| name != "testing"))
            .collect();
        assert!(modules.len() > 10);
        for (place, module) in modules.iter().enumerate() {
            for file in sources(&root.join(module)) {
                let text = fs::read_to_string(&file).unwrap();
                for later in &modules[place + 1..] {
                    let import = format!("crate::{later}::");
                    assert!(!text.contains(&import), "{file:?} imports {later}");
                }
            }
        }
    }
}
