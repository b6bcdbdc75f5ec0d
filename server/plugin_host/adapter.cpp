#include "plugin_host/adapter.hpp"

#include "core/clock.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace {

// So an adapter that needs a few turns for each picture still finds a new one ready, and one that has stalled
// soon costs nothing.
constexpr uint32_t turns_after_asking = 4;
constexpr uint64_t input_lifetime_ns = 250 * lpl::ns_per_ms;
constexpr size_t max_message_bytes = size_t{1} << 20;
constexpr size_t max_messages = 1024;

} // namespace

lpl_adapter::~lpl_adapter() {
    close(wake_descriptor_);
}

void lpl_adapter::wake() const {
    eventfd_write(wake_descriptor_, 1);
}

std::optional<lpl_input> lpl_adapter::take_input() {
    uint32_t pressed = 0;
    bool jumped = false;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
        host_.controls = shared_.controls;
        pressed = std::exchange(shared_.pressed, 0);
        jumped = std::exchange(shared_.jumped, false);
    }
    std::optional<lpl_input> input = host_.controls.input;
    if (input && lpl::stopwatch_ns() - host_.controls.supplied_ns > input_lifetime_ns) {
        input = {sizeof(lpl_input), 0, 0, input->yaw, input->pitch, 0, {}, false};
    } else if (input) {
        input->buttons |= pressed;
        input->jump |= jumped;
    }
    return input;
}

void lpl_adapter::take_messages(MessageSink sink) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && host_.messages.empty()) {
        host_.messages.swap(shared_.messages);
        shared_.message_bytes = 0;
    }
    while (!host_.messages.empty() && sink(host_.messages.front().delivery, host_.messages.front().bytes)) {
        host_.messages.pop_front();
    }
}

void lpl_adapter::publish(lpl::FunctionRef<bool(lpl::Picture&)> paint) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
        host_.view = shared_.view;
    }
    if (asked_.exchange(false) || waiting_) {
        host_.turns_wanted = turns_after_asking;
    }
    const bool painted = host_.turns_wanted != 0 && paint(host_.picture);
    host_.turns_wanted -= host_.turns_wanted != 0 ? 1 : 0;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
        std::swap(host_.picture, shared_.picture);
        shared_.fresh = painted;
        const uint64_t lost_before = shared_.notices.lost();
        shared_.notices.take_from(host_.notices);
        plugin_.lost_notices += shared_.notices.lost() - lost_before;
    }
    if (painted && waiting_) {
        wake();
    }
}

void lpl_adapter::ask_to_stop() {
    stopping_ = true;
    wake();
}

bool lpl_adapter::take_picture() {
    taken_.notices.clear();
    {
        const std::lock_guard lock(mutex_);
        if (!std::exchange(shared_.fresh, false)) {
            return false;
        }
        std::swap(shared_.picture, taken_.picture);
        std::swap(shared_.notices, taken_.notices);
    }
    taken_.view = taken_.picture.view(taken_.notices);
    ++plugin_.pictures;
    return true;
}

const lpl_picture* lpl_adapter::next_picture(uint32_t timeout_ms) {
    const uint64_t deadline_ns = lpl::stopwatch_ns() + timeout_ms * lpl::ns_per_ms;
    asked_ = waiting_ = true;
    bool taken = false;
    while (!stopping_ && !(taken = take_picture())) {
        const uint64_t now_ns = lpl::stopwatch_ns();
        if (now_ns >= deadline_ns) {
            break;
        }
        pollfd wanted{wake_descriptor_, POLLIN, 0};
        poll(&wanted, 1,
             static_cast<int>(std::min<uint64_t>((deadline_ns - now_ns) / lpl::ns_per_ms + 1, INT32_MAX)));
        eventfd_t wakes = 0;
        eventfd_read(wake_descriptor_, &wakes);
    }
    waiting_ = false;
    return taken ? &taken_.view : nullptr;
}

void lpl_adapter::look(const View& view) {
    const std::lock_guard lock(mutex_);
    shared_.view = view;
}

void lpl_adapter::supply_input(const lpl_input& input) {
    const uint64_t now_ns = lpl::stopwatch_ns();
    const std::lock_guard lock(mutex_);
    // Only a new press: one that was held and has been let go must not linger for another turn.
    const lpl_input before = shared_.controls.input.value_or(lpl_input_default());
    shared_.pressed |= input.buttons & ~before.buttons;
    shared_.jumped |= input.jump && !before.jump;
    shared_.controls = {input, now_ns};
}

bool lpl_adapter::supply_message(lpl_delivery delivery, std::span<const uint8_t> bytes) {
    Message message{delivery, {bytes.begin(), bytes.end()}};
    const std::lock_guard lock(mutex_);
    if (shared_.messages.size() == max_messages || shared_.message_bytes + bytes.size() > max_message_bytes) {
        return false;
    }
    shared_.message_bytes += bytes.size();
    shared_.messages.push_back(std::move(message));
    return true;
}
