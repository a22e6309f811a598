//! `trigsmith train`.

use std::path::PathBuf;

use super::{Status, Terminal};
use crate::train::{Front, Options, Trained, train};
use crate::{Columns, Given, Result, files};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The model file to write
    #[arg(short, long, value_name = "MODEL.json")]
    output: PathBuf,
    /// Print the quality as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    columns: Columns,
}

pub(super) fn run(arguments: Arguments, terminal: &Terminal) -> Result<Status> {
    let Arguments { output, json, options, columns } = arguments;
    files::check_model_destination(&output)?;
    files::check_not_an_input(&output, options.teacher.iter().flat_map(Given::file))?;
    let trained = train(&options, &columns, terminal)?;
    files::write_model(&output, &trained.model)?;
    let front = options.budget.sweep.then(|| Front::new(&trained, &output));
    for path in front.iter().flat_map(Front::models) {
        files::check_not_an_input(&path, options.teacher.iter().flat_map(Given::file))?;
    }
    front.iter().try_for_each(Front::write)?;
    if json {
        terminal.print(format!("{:#}", as_json(&trained)))?;
    } else {
        let (kind, rows, features) = (options.kind, trained.rows, trained.model.inputs.len());
        let mut lines =
            vec![format!("{}: {kind} on {rows} rows of {features} features", output.display())];
        lines.extend(trained.size.map(|size| size.to_string()));
        lines.extend(trained.quality.as_ref().map(|quality| quality.to_string()));
        lines.extend(front.map(|front| front.to_string()));
        terminal.print(lines.join("\n"))?;
    }
    Ok(Status::Done)
}

fn as_json(trained: &Trained) -> serde_json::Value {
    let Trained { rows, quality, size, smaller, .. } = trained;
    let smaller: Vec<_> = smaller.iter().map(as_json).collect();
    serde_json::json!({ "rows": rows, "quality": quality, "size": size, "smaller": smaller })
}
