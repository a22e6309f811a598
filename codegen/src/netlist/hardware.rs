//! From a program and the user's options to everything that the hardware emitters print.

use serde::{Deserialize, Serialize};
use trigsmith_cost::Fabric;

use super::lower::{Products, Style, lower};
use super::mapping::Network;
use super::schedule::Scheduler;
use super::size::Size;
use super::sum::Adders;
use super::{Cell, Clock, Estimate, Multipliers, Netlist, Node, Options, Schedule, Time};
use crate::fixed::Program;
use crate::{Error, Result};

/// Past this many summed bits, portable counters are too slow to simulate and to synthesise.
const MAX_COUNTED_BITS: u64 = 60_000;

const BUNCH_CROSSING_NS: f64 = 25.0;

/// A design, ready to print.
#[derive(Clone, Debug)]
pub struct Hardware {
    /// The circuit.
    pub netlist: Netlist,
    /// The clock that it is meant for.
    pub clock: Clock,
    /// The clocks from one event to the next.
    pub interval: u32,
    /// The most multipliers that an HLS compiler may use for products that it shares out.
    pub multipliers: u64,
    /// What was asked for.
    pub options: Options,
    /// The RTL's pipeline. There is none if multipliers are reused.
    pub pipeline: Option<Pipeline>,
}

/// The RTL's registers, and what follows from them.
#[derive(Clone, Debug)]
pub struct Pipeline {
    /// The circuit as primitives, if those were asked for. The RTL is then printed from it.
    pub mapped: Option<Netlist>,
    /// Where the RTL's registers are.
    pub schedule: Schedule,
    /// The area.
    pub estimate: Estimate,
    /// The latency.
    pub timing: Timing,
}

/// How long the RTL takes, from the register that drives `x` to the one that takes `y`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The clock.
    pub clock_mhz: f64,
    /// The fastest clock that the delay model allows.
    pub max_clock_mhz: f64,
    /// One clock more than there are registers inside.
    pub clocks: u32,
    /// Those clocks in nanoseconds.
    pub latency_ns: f64,
    /// The same in bunch crossings of 25 ns.
    pub bunch_crossings: f64,
}

/// What a program's portable RTL takes of a fabric, unless it is too large for any FPGA.
pub fn estimate(program: &Program, fabric: &'static Fabric) -> Result<Estimate> {
    let options = Options::default();
    let netlist = netlist(program, &Size::of(program), &options, fabric)?;
    Ok(Pipeline::new(&netlist, &options, fabric)?.estimate)
}

fn netlist(
    program: &Program,
    size: &Size,
    options: &Options,
    fabric: &'static Fabric,
) -> Result<Netlist> {
    options.check()?;
    size.check(options)?;
    let products = match options.multipliers {
        _ if options.interval() > 1 => Products::Reused,
        Multipliers::Dsp => Products::Dsps,
        Multipliers::Lut => Products::Shifts,
    };
    let adders = match size.summed_bits() {
        _ if options.primitives => Adders::DualCounters,
        ..=MAX_COUNTED_BITS => Adders::Counters,
        _ => Adders::Words,
    };
    Ok(lower(program, Style { fabric, adders, products }).pruned())
}

impl Hardware {
    /// Builds and schedules a program.
    pub fn new(program: &Program, options: &Options) -> Result<Self> {
        let (size, interval, fabric) = (Size::of(program), options.interval(), options.fabric());
        let netlist = netlist(program, &size, options, fabric)?;
        let pipeline =
            (interval == 1).then(|| Pipeline::new(&netlist, options, fabric)).transpose()?;
        let scheduled = pipeline.as_ref().map(|pipeline| Clock { mhz: pipeline.timing.clock_mhz });
        let clock = scheduled.unwrap_or(options.clock());
        let is_product = |node: &&Node| matches!(node.cell, Cell::Multiply { .. });
        let products = size.products + netlist.nodes.iter().filter(is_product).count() as u64;
        let multipliers = products.div_ceil(interval.into()).max(1);
        Ok(Hardware { netlist, clock, interval, multipliers, options: options.clone(), pipeline })
    }
}

impl Pipeline {
    /// The default clock is an aim, and is lowered if need be. Whatever the user gave must be met.
    fn new(netlist: &Netlist, options: &Options, fabric: &'static Fabric) -> Result<Self> {
        let scheduler = Scheduler::new(netlist, fabric, options.primitives);
        let shortest =
            options.stages.map_or(scheduler.shortest_period(), |n| scheduler.period_with(n));
        let fastest = fastest_clock(shortest);
        let clock = options.clock.unwrap_or(Clock { mhz: fabric.default_mhz.min(fastest.mhz) });
        if clock > fastest {
            return Err(too_fast(&scheduler, clock, fastest, options.stages));
        }
        let time = |latency: u32| Time { ns: f64::from(latency + 1) * clock.period().ns };
        let in_budget =
            |latency| options.max_latency.is_none_or(|most| time(latency).ns <= most.ns + 1e-6);
        let fewest = || scheduler.registers_for(picoseconds(clock).max(shortest));
        let latency = options.stages.unwrap_or_else(|| fewest().max(in_budget(1).into()));
        if let Some(budget) = options.max_latency.filter(|_| !in_budget(latency)) {
            let unregistered = fastest_clock(scheduler.period_with(0));
            return Err(Error::failed(format!(
                "[[max_latency={budget}]] cannot be met: the best at {clock} is {} ({} clocks). The best at any clock is {}, with [[stages=0]] at {unregistered}. [[tolerance]] gives a shallower design",
                time(latency),
                latency + 1,
                unregistered.period(),
            )));
        }
        let schedule = scheduler.schedule(latency);
        let timing = Timing {
            clock_mhz: clock.mhz,
            max_clock_mhz: fastest_clock(schedule.period).mhz,
            clocks: latency + 1,
            latency_ns: time(latency).ns,
            bunch_crossings: time(latency).ns / BUNCH_CROSSING_NS,
        };
        let network = Network::new(netlist, &schedule, fabric, options.primitives);
        let pairs = network.pairs();
        let estimate = Estimate::new(netlist, &schedule, &network, &pairs);
        if !options.primitives {
            return Ok(Pipeline { mapped: None, schedule, estimate, timing });
        }
        let (mapped, stages) = network.instantiate(&pairs);
        mapped.check_wiring(&stages).map_err(|rule| {
            Error::failed(format!(
                "no slice can wire the mapped design, which is a fault of trigsmith's: {rule}"
            ))
        })?;
        let schedule = Schedule::new(&mapped, stages, latency, schedule.period);
        Ok(Pipeline { mapped: Some(mapped), schedule, estimate, timing })
    }
}

fn picoseconds(clock: Clock) -> u32 {
    (clock.period().ns * 1000.0) as u32
}

/// The fastest clock for a period, in whole megahertz.
fn fastest_clock(picoseconds: u32) -> Clock {
    Clock { mhz: (1e6 / f64::from(picoseconds)).floor().max(1.0) }
}

fn too_fast(scheduler: &Scheduler, clock: Clock, fastest: Clock, stages: Option<u32>) -> Error {
    let limit = fastest_clock(scheduler.shortest_period());
    Error::failed(match stages.filter(|_| clock <= limit) {
        Some(stages) => format!(
            "[[clock={clock}]] cannot be met with [[stages={stages}]]: the best is {fastest}. It needs [[stages={}]]",
            scheduler.registers_for(picoseconds(clock).max(scheduler.shortest_period()))
        ),
        None => {
            format!(
                "[[clock={clock}]] cannot be met: the best with any number of stages is {limit}"
            )
        }
    })
}
