//! The report's page, in a real browser.

use serde_json::{Value, json};
use trigsmith_tests::{Browser, Desk};

use crate::report::toy_desk;

/// A column's name that would fetch something, or end the plot, if it were not kept as text.
const NAME: &str = "</text></svg><img/src=x.png>η&amp;'";

/// The titles of the plots whose data fills a fair part of their frame.
const DRAWN_PLOTS: &str = "[...document.querySelectorAll('figure')].filter(figure => {
    const [data, frame] = ['.data', '.frame'].map(part => figure.querySelector(part).getBoundingClientRect());
    const inked = [...figure.querySelectorAll('.data path')].map(path => getComputedStyle(path))
        .every(style => style.stroke != 'none' || style.fill != 'none');
    return inked && frame.width > 200 && data.width > frame.width / 2 && data.height > frame.height / 10;
}).map(figure => figure.querySelector('h2').textContent)";

/// Opens a page wide and narrow, and gives its text.
fn check(browser: &mut Browser, desk: &Desk, page: &str, plots: Value) -> String {
    for width in [1280, 360] {
        assert_eq!(browser.open(&desk.path(page), width), [] as [Value; 0], "{page}");
        assert_eq!(browser.evaluate(DRAWN_PLOTS), plots, "{page} at {width}");
        assert_eq!(browser.evaluate("document.querySelectorAll('script, img, link').length"), 0);
        let overflow =
            "document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(browser.evaluate(overflow), 0, "{page} at {width}");
    }
    browser.evaluate("document.body.textContent.trim()").as_str().unwrap().into()
}

#[test]
fn the_page_is_drawn_whole_and_asks_for_nothing() {
    let desk = toy_desk(NAME);
    desk.ok("verify dir --data events.csv --on rust");
    let events = format!("--data events.csv --versus {NAME}");
    let found = desk
        .ok(&format!("report dir {events} --label target --rate 1MHz -o cut.html --json"))
        .json();
    desk.ok("train bdt --data events.csv --label pt2 --task regression --trees 5 --hold-out 0 -o pt.json");
    desk.ok(&format!("report pt.json {events} --label pt2 -o regression.html"));

    let mut browser = Browser::start();
    let plots = json!([
        "Efficiency against rate",
        "Rate against cut",
        "Scores",
        "Turn-on",
        "Fixed against float"
    ]);
    let text = check(&mut browser, &desk, "cut.html", plots);
    assert!(text.starts_with(found["verdict"].as_str().unwrap()));
    assert!(text.matches(NAME).count() >= 2, "the name is on an axis, and among the inputs");
    for fact in ["LUTs", "Latency", "0 mismatches", "passed"] {
        assert!(text.contains(fact), "{fact}");
    }
    check(&mut browser, &desk, "regression.html", json!(["Residuals", "Bias", "Resolution"]));

    desk.write("faulty.html", "<img src=absent.png><svg><path d='M NaN'/></svg>");
    assert!(browser.open(&desk.path("faulty.html"), 360).len() >= 2, "the check can fail");
}
