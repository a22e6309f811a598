//! Which column plays which part, and reading several files.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use trigsmith_data::{Cancelled, Columns, Features, Progress, Silent, Wanted};

use crate::{assert_refused, file, names, read};

const TABLE: &str = "id,jet pt,Eta,w,y\n1,2,3,-4,0\n";

fn named(list: &str) -> Features {
    Features::Named(names(list))
}

#[test]
fn columns_are_chosen_by_name_or_else_in_order() {
    for (options, wanted, features) in [
        ("", named("eta,jet_pt"), vec![3.0, 2.0]),
        ("features=id,Eta", named("Eta,id"), vec![3.0, 1.0]),
        ("features=id,Eta", named("abs(x),Eta"), vec![1.0, 3.0]),
        ("label=y weight=w exclude=id", Features::Count(2), vec![2.0, 3.0]),
        ("features=Eta,id", Features::Count(2), vec![3.0, 1.0]),
        ("label=y exclude=j*", Features::All, vec![1.0, 3.0, -4.0]),
    ] {
        assert_eq!(read(file(TABLE), options, wanted).unwrap().features, features, "{options}");
    }
}

#[test]
fn any_doubt_is_an_error() {
    for (options, wanted, cause) in [
        ("", named("jet_tp"), "did you mean \"jet pt\"?"),
        ("label=target", Features::All, "no column \"target\" (`label`); the file has \"id\""),
        ("exclude=idd", Features::All, "did you mean \"id\"?"),
        ("label=y", Features::Count(2), "has 2 inputs without names, but there are 4 columns"),
        ("label=y", named("id,y"), "both an input and `label`"),
        ("exclude=id", named("id"), "is in `exclude`"),
        ("features=id,id", Features::All, "two inputs at once"),
        ("features=Eta,w", named("id,Eta"), "list them in the model's order"),
        ("features=Eta", named("id,Eta"), "`features` lists 1 columns"),
        ("", named("id[0]"), "one value per event"),
    ] {
        assert_refused(read(file(TABLE), options, wanted), cause);
    }
    assert_refused(read(file("pt,PT\n1,2\n"), "", named("Pt")), "could be column 1 or column 2");
    assert_refused(read(file("a,w\n1,inf\n"), "weight=w", Features::All), "line 2: the weight");
}

#[test]
fn an_extra_column_is_an_input_only_if_the_count_says_so() {
    let table = file("a,b,c\n1,2,3\n");
    let columns = Columns { data: vec![table.path().into()], ..Columns::default() };
    for (count, features) in [(3, vec![1.0, 2.0, 3.0]), (2, vec![1.0, 3.0])] {
        let wanted = Wanted { features: Features::Count(count), extras: names("b") };
        let events = columns.read_all(&wanted, &Silent).unwrap();
        assert_eq!((events.features, events.extras), (features, vec![vec![2.0]]));
    }
}

/// Counts the steps that are left, and cancels when told to.
#[derive(Default)]
struct Watcher {
    left: AtomicU64,
    cancels: bool,
}

impl Progress for Watcher {
    fn start(&self, _stage: &str, total: Option<u64>) {
        self.left.store(total.unwrap() + 1, Relaxed);
    }

    fn advance(&self, steps: u64) -> Result<(), Cancelled> {
        self.left.fetch_sub(steps, Relaxed);
        if self.cancels { Err(Cancelled) } else { Ok(()) }
    }
}

#[test]
fn later_files_follow_the_first_files_names() {
    let files = [file("a,b\n1,2\n"), file("c,b,a\n\n0,4,3\n"), file("a,d\n5,6\n")];
    let data = |count| files[..count].iter().map(|file| file.path().into()).collect();
    let read = |count, watcher| {
        Columns { data: data(count), ..Columns::default() }
            .read_all(&Features::Count(2).into(), watcher)
    };
    let (watcher, canceller) =
        (Watcher::default(), Watcher { cancels: true, ..Watcher::default() });
    let events = read(2, &watcher).unwrap();
    assert_eq!(events.features, [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(events.place(1), format!("{}: line 3", files[1].path().display()));
    assert_eq!(watcher.left.load(Relaxed), 1);
    assert!(read(3, &watcher).unwrap_err().to_string().contains("no column \"b\""));
    assert!(read(2, &canceller).is_err_and(|error| error.is_cancelled()));
}
