#include "bci/commands.hpp"

#include "bci/analyze.hpp"
#include "bci/flags.hpp"
#include "bci/settings.hpp"
#include "kit/entry.hpp"
#include "kit/files.hpp"
#include "text/printable.hpp"

#include <csignal>
#include <unistd.h>
#include <utility>

namespace lpl::bci {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

constexpr std::string_view usage = R"(Reads EEG. docs/senses.md has the details.
Usage: lplserverd bci COMMAND [FILE] [OPTIONS]

Commands:
  analyze                     Say what a recording holds
  calibrate                   Measure a person at rest, and save that
  monitor                     Show a live source's values

Options:
  --json                      Print one JSON object; for monitor, one for each line
  --start-row ROW             For analyze: only the window from this row, counted from 0
  --against-row ROW           With that: its distance from the window that starts here
  --plot FILE.png             For analyze: draw it too
  --seconds S                 How long to calibrate (default: 30) or to monitor
  --person NAME               Whose calibration to use or to save
  --calibration-dir FOLDER    (default: ~/.config/lplserverd/bci)
  --source KIND               cyton, lsl, brainflow, synthetic or file
  --port DEVICE               The serial port (default: /dev/ttyUSB0)
  --stream NAME               The LSL stream (default: any of the type EEG)
  --lsl-library FILE
  --board ID                  BrainFlow's
  --mac-address ADDRESS       For its Bluetooth boards
  --brainflow-library FILE
  --rate HZ                   A file's, where it does not say
  --columns LIST              Its columns of EEG, from 0, such as 1-8
  --decimal MARK              point or comma, where its numbers leave that open
  --scale FACTOR              Microvolts for each unit, such as 1e6 for volts
  --notch HZ                  auto (the default), 50, 60 or off
  --blink-channels LIST       Those on the forehead (default: 0,1)
  --blink-threshold UV        (default: 60)
  --muscle-alert UV2          Without a calibration (default: 200)
  --rail UV                   Where the amplifier saturates (default: 187500)
  --smoothing S               (default: 1)
)";

void say(std::FILE* file, std::string_view text) {
    (void)std::fwrite(text.data(), 1, text.size(), file);
    (void)std::fflush(file);
}

void warn(const std::string& text) {
    // It may quote a file.
    say(stderr, fmt::format("lplserverd: {}\n", printable(text)));
}

/// So that a board is told to stop. Call it once before any thread starts.
bool is_interrupted() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const timespec no_wait{};
    return sigtimedwait(&signals, nullptr, &no_wait) > 0;
}

Result<> calibrate(FeedSettings settings, double seconds, bool json) {
    const Result<std::string> path =
        calibration_path(settings.calibration_dir, std::exchange(settings.person, ""));
    settings.source.paced = false;
    Result<Feed> feed = path ? Feed::open(settings, warn) : std::unexpected(path.error());
    if (!feed) {
        return std::unexpected(feed.error());
    }
    say(stderr, fmt::format("For {:g} s: sit still, rest your eyes on one point, let your jaw hang loose, "
                            "and blink no more than you must.\n",
                            seconds));
    const auto wanted = static_cast<size_t>(seconds * Processor::readings_per_second);
    std::vector<Reading> readings;
    const auto take = [&](const Processor::News& news) {
        if (news.reading != nullptr && readings.size() < wanted) {
            readings.push_back(*news.reading);
            if (const double left_s =
                    static_cast<double>(wanted - readings.size()) / Processor::readings_per_second;
                std::fmod(left_s, 5) == 0 && left_s != 0) {
                say(stderr,
                    fmt::format("{:2g} s to go; {} of {} channels are good{}\n", left_s,
                                news.reading->good_channels().size(), feed->format().channels,
                                news.reading->artefact == Artefact::muscle ? "; relax your jaw" : ""));
            }
        }
    };
    while (readings.size() < wanted) {
        const Result<> going = is_interrupted()    ? fail("it was interrupted")
                               : feed->has_ended() ? fail("the recording is too short (give fewer --seconds)")
                                                   : feed->update(take);
        if (!going) {
            return fail("{}; nothing is saved", going.error());
        }
    }
    const Result<Calibration> made = Calibration::from(feed->format(), readings);
    Result<> saved = made ? made->save(*path) : fail("{}; nothing is saved", made.error());
    if (saved) {
        say(stdout,
            json ? fmt::format("{{\"concentration_mean\":{},\"concentration_deviation\":{},\"muscle_"
                               "index\":{},\"channels\":[{}]}}\n",
                               made->concentration_mean, made->concentration_deviation, made->muscle,
                               fmt::join(made->channels, ","))
                 : fmt::format("Saved '{}': concentration {:.2f} ± {:.2f} and muscle index {:.0f}, "
                               "on the channels {}.\n",
                               printable(*path), made->concentration_mean, made->concentration_deviation,
                               made->muscle, fmt::join(made->channels, " ")));
    }
    return saved;
}

Result<> monitor(const FeedSettings& settings, double seconds, bool json) {
    constexpr uint64_t readings_a_line = 5;
    Result<Feed> feed = Feed::open(settings, warn);
    if (!feed) {
        return std::unexpected(feed.error());
    }
    const bool in_place = !json && isatty(STDOUT_FILENO) != 0;
    uint64_t blinks = 0;
    uint64_t readings = 0;
    Result<> going;
    for (const double end_s = now_s() + seconds;
         going && now_s() < end_s && !feed->has_ended() && !is_interrupted();) {
        going = feed->update([&](const Processor::News& news) {
            blinks += news.blink ? 1 : 0;
            if (news.reading != nullptr && readings++ % readings_a_line == 0) {
                const std::string line = describe(*news.reading, blinks, feed->lost_samples(), json);
                // Wrapping is off for the line, or a narrow terminal would scroll.
                say(stdout, in_place ? fmt::format("\r\x1b[?7l{}\x1b[K\x1b[?7h", line) : line + '\n');
            }
        });
    }
    say(stdout, in_place ? "\n" : "");
    return going;
}

using Work = std::function<Result<>()>;

Work read_analyze(Flags& flags, const FeedSettings& feed, bool json) {
    const auto row = [&](const char* key) {
        const int64_t given = flags.integer(key, -1, 0, INT32_MAX);
        return given >= 0 ? std::optional(static_cast<size_t>(given)) : std::nullopt;
    };
    const AnalyzeSettings settings{row("start_row"), row("against_row"), flags.path("plot"), json};
    if (feed.source.file.empty()) {
        flags.refuse("file", "given, or a file's name by itself");
    }
    if (settings.against_row && !settings.start_row) {
        flags.refuse("start_row", "given with --against-row");
    }
    if (!settings.plot.empty() && !has_extension(settings.plot, ".png")) {
        flags.refuse("plot", "the name of a .png file");
    }
    return [=]() -> Result<> {
        const Result<std::string> text = analyze(feed, settings, warn);
        say(stdout, printable_document(text.value_or("")));
        return text ? Result<>() : std::unexpected(text.error());
    };
}

} // namespace

int run_command(const lpl_host* /*host*/, int argc, const char* const* argv) {
    const std::string_view command = argc > 1 ? argv[1] : "";
    Flags flags(std::span(argv, static_cast<size_t>(argc)).subspan(std::min(argc, 2)));
    if (command == "--help" || command == "-h" || flags.has("help")) {
        say(stdout, usage);
        return 0;
    }
    const bool json = flags.has("json");
    const FeedSettings feed = read_feed_settings(flags);
    Work work;
    if (command == "analyze") {
        work = read_analyze(flags, feed, json);
    } else if (command == "calibrate") {
        work = std::bind_front(calibrate, feed, flags.number("seconds", 30, 5, 600), json);
        if (feed.person.empty()) {
            flags.refuse("person", "given, to save the calibration under");
        }
    } else if (command == "monitor") {
        work = std::bind_front(monitor, feed, flags.number("seconds", HUGE_VAL, 0, 1e9), json);
    }
    if (const Result<> read =
            work ? flags.verdict()
                 : fail("bci takes analyze, calibrate or monitor (see `lplserverd bci --help`)");
        !read) {
        warn(read.error());
        return exit_usage;
    }
    const Result<> done = command != "analyze" && is_interrupted() ? fail("it was interrupted") : work();
    if (!done) {
        warn(done.error());
    }
    return done ? 0 : exit_failed;
}

} // namespace lpl::bci
