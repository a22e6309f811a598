//! The report as one HTML page, with no script and nothing to fetch.

mod canvas;
mod design;
mod plots;

use std::path::Path;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};

use super::Report;
use crate::hint::{self, Hint};
use crate::{Error, Result, files};

const TEMPLATE: &str = include_str!("page.html");

impl Report {
    /// The page. With the compiled `folder`, it also shows what `verify` last found there.
    pub fn page(&self, folder: Option<&Path>) -> String {
        let manifest = self.basis.manifest.as_ref();
        let design = manifest.zip(self.saturation.as_ref());
        let design =
            design.map(|(manifest, saturation)| design::Design::new(manifest, saturation, folder));
        let facts = context! {
            name => manifest.map(|manifest| &*manifest.name),
            origin => &*self.basis.origin,
            version => env!("CARGO_PKG_VERSION"),
            verdict => &*self.verdict,
            is_conclusive => self.is_conclusive(),
            table => Serde(self.table()),
            sample => self.sample(),
            notes => Serde(&self.notes),
            plots => Serde(plots::plots(self)),
            design => Serde(design),
        };
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        // By its name, the template has every value escaped as HTML.
        let page = environment.render_named_str("page.html", TEMPLATE, facts);
        hint::word(&page.expect("the template is given all that it names"), Hint::as_flag) + "\n"
    }

    /// Refuses to put a page in place of a file that is not one.
    pub fn check_destination(path: &Path) -> Result<()> {
        let is_page = path.extension().is_some_and(|ending| ending == "html" || ending == "htm");
        if !is_page && path.metadata().is_ok_and(|found| found.len() > 0) {
            return Err(Error::in_file(path)(
                "this exists and is not a page; give a name that ends in .html",
            ));
        }
        Ok(())
    }

    /// Writes the page whole or not at all.
    pub fn write_page(&self, path: &Path, folder: Option<&Path>) -> Result<()> {
        Self::check_destination(path)?;
        files::write_whole(path, self.page(folder).as_bytes())
    }
}
