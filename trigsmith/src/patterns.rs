//! `patterns`: writes pattern files for a board test, and checks what the board gave back.

use std::fs;
use std::path::Path;

use trigsmith_codegen::emit::File;
use trigsmith_verify::patterns::{Bus, Pattern, compare};
pub use trigsmith_verify::patterns::{Comparison, Fault, Layout};

use crate::{Compiled, Error, Progress, Result, Source, files};

/// Clocks left idle at the end of a file, for the delay that a board's framework adds.
const SPARE_CLOCKS: usize = 64;
const MAX_FRAMES: usize = 1 << 16;

/// Which links carry the ports.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Links {
    /// The links that carry the inputs, from the lowest bits [default: 0,1,..]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N,..", value_delimiter = ','))]
    pub input_links: Vec<usize>,
    /// The links that carry the outputs [default: 0,1,..]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N,..", value_delimiter = ','))]
    pub output_links: Vec<usize>,
}

/// The settings of `patterns write`.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(id = "patterns"))]
pub struct Options {
    /// The kind of file
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub format: Layout,
    /// The most events [default: 10000]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub events: Option<usize>,
    /// The rows of each file [default: 1024]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub frames: Option<usize>,
    /// The clocks from one event to the next [default: the design's]
    #[cfg_attr(feature = "cli", arg(long, value_name = "CLOCKS"))]
    pub interval: Option<usize>,
    /// The clocks from inputs to outputs in the expected files [default: the RTL's, or 0]
    #[cfg_attr(feature = "cli", arg(long, value_name = "CLOCKS"))]
    pub latency: Option<usize>,
    /// The scores on the threshold inputs, for the events of --data [default: 0]
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "SCORE,..", value_delimiter = ',', allow_hyphen_values = true)
    )]
    pub thresholds: Vec<f64>,
    /// Which links carry the ports.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub links: Links,
}

/// What `write` made.
#[derive(Clone, Debug)]
pub struct Written {
    /// The number of events.
    pub events: usize,
    /// The number of files of inputs.
    pub files: usize,
    /// The clocks from inputs to outputs in the expected files.
    pub latency: usize,
}

/// When a file's events come.
struct Timing {
    frames: usize,
    interval: usize,
    latency: usize,
}

impl Timing {
    fn new(compiled: &Compiled, options: &Options) -> Result<Self> {
        let least = compiled.manifest.interval.unwrap_or(1) as usize;
        let (frames, interval) =
            (options.frames.unwrap_or(1024), options.interval.unwrap_or(least));
        let latency = options.latency.unwrap_or(core_latency(compiled));
        let needed = latency.saturating_add(SPARE_CLOCKS + 1);
        if interval < least {
            return Err(Error::invalid(format!(
                "[[interval]] is {interval}, but this design needs {least} or more"
            )));
        }
        if !(needed..=MAX_FRAMES).contains(&frames) {
            return Err(Error::invalid(format!(
                "[[frames]] is {frames}, but must be from {needed} (a latency of {latency} and {SPARE_CLOCKS} spare clocks after an event) to {MAX_FRAMES}"
            )));
        }
        Ok(Timing { frames, interval, latency })
    }

    fn events_in_a_file(&self) -> usize {
        (self.frames - self.latency - SPARE_CLOCKS).div_ceil(self.interval)
    }
}

/// Writes `inputs_N.txt`, `expected_N.txt` and `links.csv` to a new folder. The events are those
/// of `source`, or else the design's edge cases.
pub fn write(
    dir: &Path,
    source: Source,
    options: &Options,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Written> {
    let compiled = Compiled::open(dir)?;
    let (buses, timing) = (buses(&compiled, &options.links)?, Timing::new(&compiled, options)?);
    let codes = events(&compiled, source, options, progress)?;
    let (program, manifest) = (&compiled.program, &compiled.manifest);
    let mut answers = vec![0; codes.len() / program.inputs.len() * program.outputs.len()];
    compiled.engine().predict(&codes, &mut answers);

    let id = format!("{}_{}", manifest.name, manifest.hashes.design());
    let mut files = vec![File::new("links.csv", link_map(&buses).map_err(Error::invalid)?)];
    for (kind, bus, codes, width, delay) in [
        ("inputs", &buses[0], &codes, program.inputs.len(), 0),
        ("expected", &buses[1], &answers, program.outputs.len(), timing.latency),
    ] {
        for (number, codes) in codes.chunks(timing.events_in_a_file() * width).enumerate() {
            let events = codes
                .chunks(width)
                .enumerate()
                .map(|(event, codes)| (delay + event * timing.interval, codes));
            let text = bus.pattern(timing.frames, events).to_text(options.format, &id);
            files.push(File::new(format!("{kind}_{number}.txt"), text));
            progress.advance(0)?;
        }
    }
    write_folder(out, &files)?;
    let events = codes.len() / program.inputs.len();
    Ok(Written {
        events,
        files: events.div_ceil(timing.events_in_a_file()),
        latency: timing.latency,
    })
}

/// Checks a capture against the answers to a file of inputs. Without a `latency`, the first valid
/// frame of the capture answers the first event.
pub fn check(
    dir: &Path,
    inputs: &Path,
    captured: &Path,
    links: &Links,
    latency: Option<usize>,
) -> Result<Comparison> {
    let compiled = Compiled::open(dir)?;
    let [input_bus, output_bus] = buses(&compiled, links)?;
    let events = input_bus
        .events(&read(inputs, &input_bus, "[[input_links]]")?)
        .map_err(Error::in_file(inputs))?;
    let Some(&(first, _)) = events.first() else {
        return Err(Error::in_file(inputs)("it has no valid frames, so there is nothing to check"));
    };
    let captured = read(captured, &output_bus, "[[output_links]]")?;
    let answers = Vec::from_iter(
        events.iter().map(|(clock, codes)| (*clock, compiled.program.interpret(codes))),
    );
    let seen = captured.first_valid().and_then(|clock| clock.checked_sub(first));
    let latency = latency.or(seen).unwrap_or(core_latency(&compiled));
    if latency > MAX_FRAMES {
        return Err(Error::invalid(format!(
            "a latency of {latency} is past the limit of {MAX_FRAMES}"
        )));
    }
    Ok(compare(&output_bus, &answers, &captured, latency))
}

fn core_latency(compiled: &Compiled) -> usize {
    compiled.manifest.latency_cycles.unwrap_or(0) as usize
}

fn buses<'a>(compiled: &'a Compiled, links: &Links) -> Result<[Bus<'a>; 2]> {
    let bus = |ports, links, flag: &str| {
        Bus::new(ports, links).map_err(|cause| Error::invalid(format!("{flag}: {cause}")))
    };
    let program = &compiled.program;
    Ok([
        bus(&program.inputs, &links.input_links, "[[input_links]]")?,
        bus(&program.outputs, &links.output_links, "[[output_links]]")?,
    ])
}

/// The input codes of the events, end to end.
fn events(
    compiled: &Compiled,
    source: Source,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Vec<i64>> {
    let (program, limit) = (&compiled.program, options.events.unwrap_or(10_000));
    let (given, ports) = (options.thresholds.len(), compiled.manifest.options.thresholds);
    if limit == 0 {
        return Err(Error::invalid("[[events]] must be at least 1"));
    }
    if given > 0
        && (given != ports || !source.is_given() || options.thresholds.iter().any(|x| x.is_nan()))
    {
        return Err(Error::invalid(format!(
            "[[thresholds]] needs [[data]], and a number for each of the design's {ports} threshold inputs"
        )));
    }
    if !source.is_given() {
        return Ok(program
            .edge_cases()
            .take(limit)
            .flat_map(|event| program.admit(&event))
            .collect());
    }
    let (mut codes, wanted) = (vec![], limit.saturating_mul(program.inputs.len()));
    for block in source.blocks(&compiled.model, vec![], progress)? {
        let block = block?;
        codes.extend(
            compiled
                .encode(&block.features, &options.thresholds)
                .map_err(compiled.missing_in(&block))?,
        );
        if codes.len() > wanted {
            progress
                .note(&format!("Only the first {limit} events are written; [[events]] sets that."));
            codes.truncate(wanted);
            break;
        }
    }
    Ok(codes)
}

/// Where each port's bits are.
fn link_map(buses: &[Bus; 2]) -> csv::Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(vec![]);
    table.write_record(["direction", "port", "link", "high_bit", "low_bit", "port_low_bit"])?;
    for (direction, bus) in ["input", "output"].into_iter().zip(buses) {
        for (port, link, bits, first) in bus.map() {
            // A spreadsheet would run a cell that starts like a formula.
            let mark =
                if port.name.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
            table.serialize((
                direction,
                format!("{mark}{}", port.name),
                link,
                bits.end - 1,
                bits.start,
                first,
            ))?;
        }
    }
    table.into_inner().map_err(|error| error.into_error().into())
}

fn read(path: &Path, bus: &Bus, flag: &str) -> Result<Pattern> {
    let bytes = files::read(path)?;
    let pattern =
        Pattern::from_text(&String::from_utf8_lossy(&bytes)).map_err(Error::in_file(path))?;
    pattern.select(bus.links()).map_err(|link| {
        Error::in_file(path)(format!(
            "it has no link {link}, only {:?}; {flag} says which to use",
            pattern.links
        ))
    })
}

fn write_folder(out: &Path, files: &[File]) -> Result<()> {
    if out.exists() && !fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::in_file(out)("it is in use: give -o a new or empty folder"));
    }
    let write = || {
        let (_scratch, staged) = files::stage(files, files::parent(out))?;
        fs::rename(staged, out)
    };
    write().map_err(Error::in_file(out))
}
