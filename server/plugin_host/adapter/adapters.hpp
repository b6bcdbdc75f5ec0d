#pragma once

#include "plugin_host/adapter/adapter.hpp"

#include <memory>
#include <thread>

namespace lpl {

/// The running adapters of the loaded plugins, a thread each. One thread of the host's uses this.
class Adapters {
public:
    /// The plugins must outlive it. Each thread starts with the caller's signal mask. With `only`, just the
    /// plugin of that name runs.
    [[nodiscard]] static Result<std::unique_ptr<Adapters>> start(Plugins& plugins,
                                                                 std::string_view only = "");
    /// Asks the adapters to stop, and waits for as long as that takes.
    ~Adapters();

    [[nodiscard]] bool empty() const { return running_.empty(); }
    /// Whether every adapter's function has returned.
    [[nodiscard]] bool finished() const;
    /// Nothing until an adapter has quit, and then an error if any has given a cause.
    [[nodiscard]] std::optional<Result<>> verdict() const;
    void for_each(FunctionRef<void(lpl_adapter&)> visit);
    /// The sum of their inputs. Nothing until one has supplied any.
    [[nodiscard]] std::optional<lpl_input> take_input();

    /// Asks all adapters to stop. An error names one that has not done so in time, and whose thread is still
    /// using this object.
    [[nodiscard]] Result<> stop(uint32_t timeout_ms = 5000);

private:
    struct Running {
        Running(lpl_instance& plugin, int wake_descriptor) : adapter(plugin, wake_descriptor) {}

        lpl_adapter adapter;
        std::atomic<bool> finished = false;
        std::thread thread;
    };

    Adapters() = default;

    std::deque<Running> running_;
};

} // namespace lpl
