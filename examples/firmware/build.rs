//! Compiles the models, and stores some events in place of a real ADC.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use trigsmith::build_script::Module;

fn main() -> Result<(), Box<dyn Error>> {
    for name in ["trees", "network"] {
        let mut module = Module::new(name, format!("models/{name}.json"));
        module.columns.label = Some("signal".into());
        module.ports("models/ports.toml").data("models/events.csv").generate()?;
    }

    let events = fs::read_to_string("models/events.csv")?;
    let unlabelled = events.lines().skip(1).filter_map(|line| line.rsplit_once(','));
    let rows: String = unlabelled.map(|(samples, _)| format!("[{samples}],")).collect();
    fs::write(Path::new(&env::var("OUT_DIR")?).join("events.rs"), format!("[{rows}]"))?;

    println!("cargo::rustc-link-search={}", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rerun-if-changed=memory.x");
    Ok(())
}
