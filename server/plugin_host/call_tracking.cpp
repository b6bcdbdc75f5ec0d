#include "plugin_host/call_tracking.hpp"

#include "core/parsing/spelling.hpp"

#include <fmt/format.h>

#include <array>
#include <csignal>
#include <mutex>
#include <set>
#include <sys/mman.h>

namespace lpl {
namespace {

// A signal handler can be given nothing, so these are global.
constinit std::array<CallSlot, PluginCall::max_threads> call_slots;
constinit thread_local CallSlot* this_call_slot = nullptr;

/// What a thread holds from its first call to its end.
class CallingThread {
public:
    CallingThread() {
        this_call_slot = &unlisted_;
        for (CallSlot& slot : call_slots) {
            if (!slot.taken.exchange(true)) {
                this_call_slot = &slot;
                break;
            }
        }
        // A sanitizer has already given each thread a stack for signals.
        if (stack_t present{}; sigaltstack(nullptr, &present) != 0 || (present.ss_flags & SS_DISABLE) == 0) {
            return;
        }
        stack_ = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK,
                      -1, 0);
        if (stack_ != MAP_FAILED) {
            const stack_t own{.ss_sp = stack_, .ss_flags = 0, .ss_size = stack_bytes};
            sigaltstack(&own, nullptr);
        }
    }
    CallingThread(const CallingThread&) = delete;
    CallingThread& operator=(const CallingThread&) = delete;
    ~CallingThread() {
        // A plugin may have called exit().
        this_call_slot->site = nullptr;
        std::exchange(this_call_slot, nullptr)->taken = false;
        if (stack_ != MAP_FAILED) {
            const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
            sigaltstack(&none, nullptr);
            munmap(stack_, stack_bytes);
        }
    }

private:
    // It takes memory only where it is used.
    static constexpr size_t stack_bytes = size_t{256} << 10;

    CallSlot unlisted_;
    void* stack_ = MAP_FAILED;
};

std::optional<RunningCall> call_in(const CallSlot& slot) {
    const CallSite* site = slot.site;
    if (site == nullptr) {
        return std::nullopt;
    }
    const std::optional<PlayerId> player = slot.has_player ? std::optional(slot.player.load()) : std::nullopt;
    return RunningCall{site, {slot.tick, slot.entity, slot.entity_count, player}, slot.number};
}

} // namespace

const CallSite& CallSite::of(std::string_view plugin, std::string_view routine, Kind its_kind) {
    static std::mutex mutex;
    // Never destroyed, since a thread may be in a call while the process exits.
    static auto* const sites = new std::set<CallSite>;
    const std::lock_guard lock(mutex);
    return *sites->insert({printable(fmt::format("plugin '{}' in {}", plugin, routine)), its_kind}).first;
}

CallSlot& PluginCall::own_slot() {
    if (this_call_slot == nullptr) [[unlikely]] {
        thread_local CallingThread thread;
    }
    // Null only in a call that is made after the thread has begun to end.
    static constinit thread_local CallSlot last_resort;
    return this_call_slot != nullptr ? *this_call_slot : last_resort;
}

std::optional<RunningCall> PluginCall::on_this_thread() {
    return this_call_slot != nullptr ? call_in(*this_call_slot) : std::nullopt;
}

void PluginCall::for_each(FunctionRef<void(size_t thread, const RunningCall&)> visit) {
    for (size_t thread = 0; thread < call_slots.size(); ++thread) {
        if (const std::optional<RunningCall> call = call_in(call_slots[thread])) {
            visit(thread, *call);
        }
    }
}

} // namespace lpl
