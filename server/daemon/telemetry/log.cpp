#include "daemon/telemetry/log.hpp"

#include "core/host/clock.hpp"
#include "core/parsing/spelling.hpp"
#include "daemon/output/console.hpp"

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/sink.h>
#include <systemd/sd-daemon.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace lpl {
namespace {

bool stderr_is_terminal() {
    const char* term = std::getenv("TERM");
    return isatty(STDERR_FILENO) != 0 && (term == nullptr || std::string_view(term) != "dumb");
}

std::string_view journal_priority(spdlog::level::level_enum level) {
    return level == spdlog::level::err    ? SD_ERR
           : level == spdlog::level::warn ? SD_WARNING
           : level == spdlog::level::info ? SD_INFO
                                          : SD_DEBUG;
}

/// Runs on the writer thread. spdlog's own sinks block in stdio, where nothing can tell them to give up,
/// so a stuck reader would keep the process from ever ending.
class Output final : public spdlog::sinks::sink {
public:
    static constexpr const char* status_logger = "status";

    explicit Output(int descriptor) : descriptor_(descriptor) {}
    ~Output() override {
        if (!status_.empty()) {
            put(STDERR_FILENO, erase_line);
        }
        if (descriptor_ != STDERR_FILENO) {
            close(descriptor_);
        }
    }

    [[nodiscard]] bool has_terminal() const { return terminal_; }
    [[nodiscard]] uint64_t failed_lines() const { return failed_lines_.load(); }
    void give_up_at(uint64_t time_ns) { give_up_ns_.store(time_ns); }

    void log(const spdlog::details::log_msg& message) override {
        const std::string text = printable({message.payload.data(), message.payload.size()});
        const bool is_status = message.logger_name == status_logger;
        if (is_status && terminal_) {
            status_ = fit_to_terminal(text);
            put(STDERR_FILENO, std::string(erase_line) + status_);
            return;
        }
        spdlog::details::log_msg escaped = message;
        escaped.payload = text;
        spdlog::memory_buf_t formatted;
        formatter_.format(escaped, formatted);
        std::string line(formatted.data(), formatted.size());
        if (journal_ && (is_status || descriptor_ == STDERR_FILENO)) {
            line = fmt::format("{}{}\n", journal_priority(message.level), text);
        }
        if (!status_.empty() && descriptor_ == STDERR_FILENO) {
            line = std::string(erase_line) + line + status_;
        }
        if (!put(is_status ? STDERR_FILENO : descriptor_, line)) {
            ++failed_lines_;
        }
    }

    // Nothing is buffered, and the format is fixed.
    void flush() override {}
    void set_pattern(const std::string& /*pattern*/) override {}
    void set_formatter(std::unique_ptr<spdlog::formatter> /*formatter*/) override {}

private:
    /// A line that wraps cannot be redrawn.
    static std::string fit_to_terminal(const std::string& text) {
        winsize size{};
        const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
        return known ? std::string(cut_to_bytes(text, size.ws_col - 1U)) : text;
    }

    bool put(int descriptor, std::string_view bytes) const {
        constexpr int poll_ms = 100;
        while (!bytes.empty()) {
            const bool last_chance = stopwatch_ns() >= give_up_ns_.load();
            pollfd ready{.fd = descriptor, .events = POLLOUT, .revents = 0};
            if (poll(&ready, 1, last_chance ? 0 : poll_ms) <= 0) {
                if (last_chance) {
                    return false;
                }
                continue;
            }
            // A pipe that polls writable takes PIPE_BUF bytes without blocking.
            const ssize_t written =
                ::write(descriptor, bytes.data(), std::min<size_t>(bytes.size(), PIPE_BUF));
            if (written < 0 && errno != EINTR && errno != EAGAIN) {
                return false;
            }
            bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
        }
        return true;
    }

    int descriptor_;
    bool terminal_ = stderr_is_terminal();
    bool journal_ = stderr_is_journal();
    spdlog::pattern_formatter formatter_{"%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc};
    std::string status_;
    std::atomic<uint64_t> give_up_ns_ = UINT64_MAX;
    std::atomic<uint64_t> failed_lines_ = 0;
};

} // namespace

struct Log::State {
    State(int descriptor, LogLevel lowest) : level(lowest), output(std::make_shared<Output>(descriptor)) {
        lines->set_level(spdlog::level::trace);
    }
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() {
        output->give_up_at(stopwatch_ns() + ns_per_second);
        writer.reset(); // joins, so that the loggers and the output end on this thread
    }

    std::shared_ptr<spdlog::async_logger> make_logger(const char* name) const {
        return std::make_shared<spdlog::async_logger>(name, output, writer,
                                                      spdlog::async_overflow_policy::overrun_oldest);
    }

    std::atomic<LogLevel> level;
    std::shared_ptr<Output> output;
    std::shared_ptr<spdlog::details::thread_pool> writer =
        std::make_shared<spdlog::details::thread_pool>(queue_lines, 1);
    std::shared_ptr<spdlog::async_logger> lines = make_logger("log");
    std::shared_ptr<spdlog::async_logger> status = make_logger(Output::status_logger);
};

Result<Log> Log::open(const LogSettings& settings) {
    // O_APPEND lets logrotate truncate the file; O_NONBLOCK refuses a named pipe that nobody reads.
    constexpr int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK;
    const int descriptor = settings.file.empty() ? STDERR_FILENO : ::open(settings.file.c_str(), flags, 0640);
    if (descriptor < 0) {
        return fail("cannot write the log to '{}': {} (see log.file)", settings.file, std::strerror(errno));
    }
    return Log(std::make_unique<State>(descriptor, settings.level));
}

Log::Log(std::unique_ptr<State> state) : state_(std::move(state)) {}
Log::Log(Log&&) noexcept = default;
Log::~Log() = default;

void Log::write(LogLevel level, fmt::string_view format, fmt::format_args args) {
    if (level < state_->level.load(std::memory_order_relaxed)) {
        return;
    }
    constexpr spdlog::level::level_enum levels[] = {spdlog::level::debug, spdlog::level::info,
                                                    spdlog::level::warn, spdlog::level::err};
    char text[1024 + 1];
    const size_t written = std::min(fmt::vformat_to_n(text, sizeof text, format, args).size, sizeof text);
    const size_t length = cut_to_bytes({text, written}, sizeof text - 1).size();
    state_->lines->log(levels[static_cast<size_t>(level)], spdlog::string_view_t(text, length));
}

void Log::set_level(LogLevel level) {
    state_->level = level;
}

bool Log::has_terminal() const {
    return state_->output->has_terminal();
}

void Log::status(std::string_view text) {
    state_->status->log(spdlog::level::info, spdlog::string_view_t(text.data(), text.size()));
}

uint64_t Log::dropped_lines() const {
    return state_->writer->overrun_counter() + state_->output->failed_lines();
}

} // namespace lpl
