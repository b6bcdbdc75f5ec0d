#pragma once

// Which of a plugin's routines each thread is in, for the reports of crashes and hangs.

#include "core/function_ref.hpp"
#include "core/ids.hpp"

#include <atomic>
#include <optional>
#include <string>

namespace lpl {

/// A routine of a plugin's. It lasts as long as the process, so any thread may read it at any time.
struct CallSite {
    enum class Kind : uint8_t {
        step,  ///< A system or a handler, which runs in a tick.
        brief, ///< Something else that the host waits for.
        loop,  ///< An adapter or a command, which returns when it likes.
    };

    /// Such as "plugin 'ctf' in 'ctf.on_leave'", with nothing in it that a terminal would obey.
    std::string text;
    Kind kind;

    /// It takes a lock, so keep the result. `routine` is such as "its setup".
    [[nodiscard]] static const CallSite& of(std::string_view plugin, std::string_view routine, Kind its_kind);

    friend auto operator<=>(const CallSite&, const CallSite&) = default;
};

/// What a routine is called for.
struct CallSubject {
    Tick tick = 0;
    /// For a system, the first entity of its batch.
    EntityId entity = EntityId::none;
    uint32_t entity_count = 1;
    std::optional<PlayerId> player{};
};

/// A call that has not returned.
struct RunningCall {
    const CallSite* site = nullptr;
    CallSubject subject;
    /// Sets the call apart from the same thread's other calls.
    uint64_t number = 0;
};

/// A thread's running call. Only that thread writes it.
struct alignas(64) CallSlot {
    std::atomic<const CallSite*> site = nullptr;
    std::atomic<uint64_t> number = 0;
    std::atomic<Tick> tick = 0;
    std::atomic<EntityId> entity = EntityId::none;
    std::atomic<PlayerId> player = PlayerId{};
    std::atomic<uint32_t> entity_count = 0;
    std::atomic<bool> has_player = false;
    std::atomic<bool> taken = false;
};

/// Marks the thread as being in a plugin's routine while it lives. That costs a few plain stores.
class PluginCall {
public:
    /// Other threads can see the calls of this many threads.
    static constexpr size_t max_threads = 512;

    explicit PluginCall(const CallSite& site, const CallSubject& subject = {})
        : slot_(own_slot()), outer_(slot_.site.load(std::memory_order_relaxed)) {
        constexpr auto relaxed = std::memory_order_relaxed;
        slot_.number.store(slot_.number.load(relaxed) + 1, relaxed);
        slot_.tick.store(subject.tick, relaxed);
        slot_.entity.store(subject.entity, relaxed);
        slot_.entity_count.store(subject.entity_count, relaxed);
        slot_.player.store(subject.player.value_or(PlayerId{}), relaxed);
        slot_.has_player.store(subject.player.has_value(), relaxed);
        slot_.site.store(&site, std::memory_order_release);
    }
    PluginCall(const PluginCall&) = delete;
    PluginCall& operator=(const PluginCall&) = delete;
    ~PluginCall() { slot_.site.store(outer_, std::memory_order_release); }

    /// Gives the thread a stack for signal handlers, so that one can run after its own has overflowed. A
    /// thread's first call does so too.
    static void prepare_thread() { (void)own_slot(); }

    // A signal handler may call these two.
    [[nodiscard]] static std::optional<RunningCall> on_this_thread();
    /// `thread` is below max_threads. A subject is exact only if its call lasts for as long as this does.
    static void for_each(FunctionRef<void(size_t thread, const RunningCall&)> visit);

private:
    [[nodiscard]] static CallSlot& own_slot();

    CallSlot& slot_;
    const CallSite* outer_;
};

} // namespace lpl
