#include "bci/cli/commands.hpp"

#include "bci/cli/command_line.hpp"
#include "kit/entry.hpp"
#include "text/printable.hpp"

#include <fmt/format.h>

#include <cmath>
#include <csignal>
#include <unistd.h>
#include <utility>

namespace lpl::bci {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

void say(std::FILE* file, std::string_view text) {
    (void)std::fwrite(text.data(), 1, text.size(), file);
    (void)std::fflush(file);
}

void warn(const std::string& text) {
    // The text is escaped, since it may quote a file.
    say(stderr, fmt::format("lplserverd: {}\n", printable(text)));
}

/// Polls for SIGINT and SIGTERM, so that a board can be told to stop before the process ends. Call it once
/// before any thread starts, since it blocks those signals.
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

Result<> execute(const HelpCommand& command) {
    say(stdout, command.text);
    return {};
}

Result<> execute(const AnalyzeCommand& command) {
    const Result<std::string> text = analyze(command.feed, command.settings, warn);
    say(stdout, printable_document(text.value_or("")));
    return text ? Result<>() : std::unexpected(text.error());
}

Result<> execute(const CalibrateCommand& command) {
    return is_interrupted() ? fail("it was interrupted")
                            : calibrate(command.feed, command.seconds, command.json);
}

Result<> execute(const MonitorCommand& command) {
    return is_interrupted() ? fail("it was interrupted")
                            : monitor(command.feed, command.seconds, command.json);
}

} // namespace

int run_command(const lpl_host* /*host*/, int argc, const char* const* argv) {
    const Result<Command> command = parse_command_line(argc, argv);
    if (!command) {
        warn(command.error());
        return exit_usage;
    }
    const Result<> done = std::visit([](const auto& chosen) { return execute(chosen); }, *command);
    if (!done) {
        warn(done.error());
    }
    return done ? 0 : exit_failed;
}

} // namespace lpl::bci
