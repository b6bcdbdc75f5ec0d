#include "daemon/telemetry/direct_log.hpp"

#include "daemon/output/console.hpp"

#include <systemd/sd-daemon.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace lpl {
namespace {

constinit std::atomic<int> direct_log_file = -1;
constinit std::atomic<bool> direct_log_is_journal = false;

// By arithmetic, since gmtime_r() takes a lock.
void add_time_of_day(DirectLine& line) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(now.tv_sec / 86'400))};
    const auto add = [&](int64_t number, size_t digits, std::string_view after) {
        line.add_number(static_cast<uint64_t>(number), 10, digits) << after;
    };
    add(static_cast<int>(date.year()), 4, "-");
    add(static_cast<unsigned>(date.month()), 2, "-");
    add(static_cast<unsigned>(date.day()), 2, "T");
    add(now.tv_sec / 3600 % 24, 2, ":");
    add(now.tv_sec / 60 % 60, 2, ":");
    add(now.tv_sec % 60, 2, ".");
    add(now.tv_nsec / 1'000'000, 3, "Z ");
}

} // namespace

void DirectLine::set_up() {
    direct_log_is_journal = stderr_is_journal();
}

void DirectLine::copy_to(const std::string& file) {
    // It is never closed, since a crash can come at any time.
    if (!file.empty() && direct_log_file < 0) {
        direct_log_file = open(file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK);
    }
}

std::array<int, 2> DirectLine::descriptors() {
    return {STDERR_FILENO, direct_log_file};
}

DirectLine& DirectLine::operator<<(std::string_view text) {
    size_ += text.copy(text_.data() + size_, text_.size() - size_);
    return *this;
}

DirectLine& DirectLine::add_number(uint64_t number, int base, size_t least_digits) {
    char digits[20];
    const std::string_view text(digits, std::to_chars(digits, digits + sizeof digits, number, base).ptr);
    for (size_t count = text.size(); count < least_digits; ++count) {
        *this << "0";
    }
    return *this << text;
}

DirectLine& DirectLine::operator<<(const RunningCall& call) {
    const auto& [tick, entity, entity_count, player] = call.subject;
    *this << call.site->text;
    if (call.site->kind == CallSite::Kind::step) {
        *this << ", in tick " << tick;
    }
    if (player) {
        *this << ", for player " << static_cast<uint64_t>(*player);
    }
    if (entity_count > 1) {
        *this << ", for a batch of " << entity_count << " that starts with entity ";
    } else if (entity != EntityId::none) {
        *this << (player ? ", whose avatar is entity " : ", for entity ");
    }
    return entity != EntityId::none ? *this << static_cast<uint64_t>(entity) : *this;
}

void DirectLine::write(LogLevel level) const {
    constexpr int timeout_ms = 200;
    constexpr std::array<std::string_view, 4> priorities = {SD_DEBUG, SD_INFO, SD_WARNING, SD_ERR};
    for (const int descriptor : descriptors()) {
        DirectLine line;
        if (descriptor == STDERR_FILENO && direct_log_is_journal) {
            line << priorities[static_cast<size_t>(level)];
        } else {
            add_time_of_day(line);
            line << log_level_names[static_cast<size_t>(level)] << ": ";
        }
        line << std::string_view(text_.data(), std::min(size_, text_.size() - line.size_ - 1)) << "\n";
        // A pipe that polls writable takes a line of this length whole.
        if (pollfd ready{descriptor, POLLOUT, 0}; descriptor >= 0 && poll(&ready, 1, timeout_ms) > 0) {
            [[maybe_unused]] const ssize_t written = ::write(descriptor, line.text_.data(), line.size_);
        }
    }
}

} // namespace lpl
