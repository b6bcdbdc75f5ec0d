#pragma once

#include "kit/link.hpp"
#include "kit/result.hpp"

#include <chrono>
#include <thread>

namespace lpl::kit {

/// Seconds, from no particular moment.
[[nodiscard]] inline double now_s() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The entry of a plugin that is only an adapter. `Adapter(host, self)` reads the settings, and its `Result<>
/// run(const Link&) const` is the thread. A failure is logged, and ends neither the daemon nor `join`.
template <class Adapter>
constexpr lpl_plugin device_entry(const char* name, const lpl_command* commands = nullptr) {
    struct Instance {
        const lpl_host& host;
        lpl_instance* self;
        Adapter adapter;
    };
    const auto setup = [](const lpl_host* host, lpl_instance* self) -> void* {
        host->set_adapter(self, [](void* user, lpl_adapter* adapter) {
            const Instance& instance = *static_cast<const Instance*>(user);
            const Link link{instance.host, instance.self, adapter};
            if (const Result<> done = instance.adapter.run(link); !done) {
                link.log(LPL_LOG_ERROR, done.error());
                link.host.ask_for(adapter, 0);
                // Without this, `join` would end if there is no other adapter.
                while (!link.is_stopping()) {
                    std::this_thread::sleep_for(std::chrono::milliseconds(50));
                }
            }
        });
        return new Instance{*host, self, Adapter(*host, self)};
    };
    return {LPL_PLUGIN_HEAD,  .name = name,
            .setup = setup,   .teardown = [](void* user) { delete static_cast<Instance*>(user); },
            .needs = nullptr, .commands = commands};
}

} // namespace lpl::kit
