extern crate std;

use super::*;

fn menu(backlog: Backlog<'_, i32>) -> Menu<'_, i32, i32, 2> {
    let score = |score: &i32| i64::from(*score);
    Menu::new(
        backlog,
        |event| *event,
        [Line::new("high", score, 10), Line::new("low", score, 5).prescaled(3)],
    )
}

#[test]
fn thresholds_and_prescales_apply_and_change_between_events() {
    let mut queue = Queue::<i32, 2>::new();
    let (mut intake, backlog) = queue.split();
    let mut menu = menu(backlog);
    let mut decide = |menu: &mut Menu<_, _, 2>, event| {
        assert!(intake.offer(event, 0));
        menu.poll().unwrap().accepted_by
    };
    let decisions = [4, 5, 10, 9, 9].map(|event| decide(&mut menu, event));
    assert_eq!(decisions, [[false; 2], [false; 2], [true, false], [false, true], [false; 2]]);
    menu.line("high").unwrap().threshold = 9;
    menu.line("low").unwrap().prescale = 0;
    assert_eq!(
        [9, 9, 8].map(|event| decide(&mut menu, event)),
        [[true, false], [true, false], [false; 2]]
    );
    assert!(menu.poll().is_none() && menu.line("other").is_none());
    assert_eq!(
        menu.counters(),
        Counters { seen: 8, accepted: 4, prescaled: 3, rejected: 1, ..Counters::default() }
    );
    assert_eq!(menu.lines.each_ref().map(|line| (line.accepted, line.prescaled)), [(3, 0), (1, 6)]);
}

#[test]
fn overload_drops_the_newest_and_counts_dead_time_past_the_clocks_wrap() {
    let mut queue = Queue::<i32, 3>::new();
    let (mut intake, backlog) = queue.split();
    let mut menu = menu(backlog);
    for event in 0..12 {
        assert_eq!(intake.offer(event, (event as u32) << 30), event < 2);
        assert_eq!(menu.counters().seen, event as u64 + 1);
    }
    assert_eq!(menu.poll().unwrap().event, 0);
    let (elapsed_ticks, dead_ticks) = (11 << 30, 10 << 30);
    let counted = Counters {
        seen: 12,
        rejected: 1,
        dropped: 10,
        waiting: 1,
        elapsed_ticks,
        dead_ticks,
        ..Counters::default()
    };
    assert_eq!(menu.counters(), counted);
}

#[test]
fn every_event_from_another_thread_arrives_in_order_or_is_counted() {
    const EVENTS: i32 = 200_000;
    let mut queue = Queue::<i32, 16>::new();
    let (mut intake, backlog) = queue.split();
    let (mut menu, mut last, mut decided) = (menu(backlog), -1, 0);
    let queued = std::thread::scope(|scope| {
        let source =
            scope.spawn(move || (0..EVENTS).filter(|&event| intake.offer(event, 0)).count());
        while !source.is_finished() || menu.counters().waiting > 0 {
            if let Some(Decision { event, .. }) = menu.poll() {
                assert!(event > last);
                (last, decided) = (event, decided + 1);
            }
        }
        source.join().unwrap()
    });
    assert_eq!(decided, queued);
    assert_eq!(
        (menu.counters().seen, menu.counters().dropped),
        (EVENTS as u64, (EVENTS as usize - queued) as u64)
    );
}
