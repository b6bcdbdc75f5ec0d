#include "plugin_host/adapter/adapter.hpp"

#include "core/host/clock.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace {

// An adapter that needs a turn or two for each picture then finds the next one ready.
constexpr uint64_t usual_max_age = 1;
constexpr uint64_t input_lifetime_ns = 250 * lpl::ns_per_ms;
constexpr size_t max_message_bytes = size_t{1} << 20;
constexpr size_t max_messages = 1024;

} // namespace

void lpl_adapter::wake() const {
    eventfd_write(wake_descriptor_.get(), 1);
}

std::optional<lpl_input> lpl_adapter::take_input() {
    uint32_t pressed = 0;
    bool jumped = false;
    bool blinked = false;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
        host_.controls = shared_.controls;
        pressed = std::exchange(shared_.pressed, 0);
        jumped = std::exchange(shared_.jumped, false);
        blinked = std::exchange(shared_.blinked, false);
    }
    std::optional<lpl_input> input = host_.controls.input;
    if (input && lpl::stopwatch_ns() - host_.controls.supplied_ns > input_lifetime_ns) {
        const lpl_input last = std::exchange(*input, lpl_input_default());
        input->yaw = last.yaw;
        input->pitch = last.pitch;
    }
    if (input) {
        input->buttons |= pressed;
        input->jump |= jumped;
        input->blink |= blinked;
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

void lpl_adapter::note(const lpl_notice& notice) {
    if (wants(notice.type == LPL_NOTICE_MESSAGE ? LPL_CONTENT_MESSAGES : LPL_CONTENT_TOUCHES)) {
        host_.notices.add(notice);
    }
}

void lpl_adapter::publish(lpl::FunctionRef<bool(lpl::Picture&)> extract) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
        host_.view = shared_.view;
    }
    const bool extracted = (asked_.exchange(false) || waiting_) && extract(host_.picture);
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
        if (extracted) {
            std::swap(host_.picture, shared_.picture);
            shared_.age = 0;
        } else if (shared_.age) {
            ++*shared_.age;
        }
        shared_.notices.take_from(host_.notices);
    } else if (extracted) {
        asked_ = true;
    }
    if (extracted && waiting_) {
        wake();
    }
}

void lpl_adapter::ask_to_stop() {
    stopping_ = true;
    wake();
}

bool lpl_adapter::has_messages() {
    const std::lock_guard lock(mutex_);
    return !host_.messages.empty() || !shared_.messages.empty();
}

void lpl_adapter::quit(std::string_view cause) {
    if (const std::lock_guard lock(mutex_); !has_quit_) {
        quit_cause_ = cause;
        has_quit_ = true;
    }
}

bool lpl_adapter::take_picture(uint64_t max_age) {
    taken_.notices.clear();
    {
        const std::lock_guard lock(mutex_);
        if (!shared_.age || *shared_.age > max_age) {
            return false;
        }
        shared_.age.reset();
        std::swap(shared_.picture, taken_.picture);
        std::swap(shared_.notices, taken_.notices);
    }
    taken_.view = taken_.picture.view(taken_.notices);
    ++plugin_.pictures;
    plugin_.lost_notices += taken_.view.lost_notices;
    return true;
}

const lpl_picture* lpl_adapter::next_picture(uint32_t timeout_ms) {
    const uint64_t deadline_ns = lpl::stopwatch_ns() + timeout_ms * lpl::ns_per_ms;
    waiting_ = true;
    bool taken = false;
    while (true) {
        const uint64_t now_ns = lpl::stopwatch_ns();
        const bool last_try = stopping_ || now_ns >= deadline_ns;
        taken = take_picture(last_try ? UINT64_MAX : usual_max_age);
        if (taken || last_try) {
            break;
        }
        pollfd wanted{wake_descriptor_.get(), POLLIN, 0};
        poll(&wanted, 1,
             static_cast<int>(std::min<uint64_t>((deadline_ns - now_ns) / lpl::ns_per_ms + 1, INT32_MAX)));
        eventfd_t wakes = 0;
        eventfd_read(wake_descriptor_.get(), &wakes);
    }
    // The next picture is extracted while the adapter works on this one.
    asked_ = true;
    waiting_ = false;
    return taken ? &taken_.view : nullptr;
}

void lpl_adapter::look(const std::optional<std::array<double, 3>>& centre, double radius) {
    const std::lock_guard lock(mutex_);
    shared_.view.centre = centre;
    shared_.view.radius = radius;
}

void lpl_adapter::ask_for(uint32_t contents) {
    const std::lock_guard lock(mutex_);
    shared_.view.contents = contents;
}

void lpl_adapter::supply_input(const lpl_input& input) {
    const uint64_t now_ns = lpl::stopwatch_ns();
    const std::lock_guard lock(mutex_);
    // Only a new press: one that was held and has been let go must not linger for another turn.
    const lpl_input before = shared_.controls.input.value_or(lpl_input_default());
    shared_.pressed |= input.buttons & ~before.buttons;
    shared_.jumped |= input.jump && !before.jump;
    shared_.blinked |= input.blink && !before.blink;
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
