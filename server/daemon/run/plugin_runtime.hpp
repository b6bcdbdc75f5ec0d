#pragma once

#include "core/error.hpp"

#include <memory>

namespace lpl {

class Adapters;
class DaemonAdapters;
class Plugins;
class Server;
class Simulation;
class TickLoop;
struct Settings;

/// The loaded plugins at work in a server, outside its step: admission, effects and adapters.
class PluginRuntime {
public:
    /// The arguments must outlive the runtime, and the server must not tick once the runtime is gone.
    [[nodiscard]] static Result<PluginRuntime> start(Plugins& plugins, const Settings& settings,
                                                     Simulation& simulation, Server& server);
    PluginRuntime(PluginRuntime&&) noexcept;
    ~PluginRuntime();

    /// Lets adapters see how hard the loop works. The server must not tick once the loop is gone.
    void show_load_of(const TickLoop& loop) const;

private:
    PluginRuntime();

    /// The feed holds what the adapters' pictures point to, so it is destroyed after the adapters.
    std::unique_ptr<DaemonAdapters> feed_;
    std::unique_ptr<Adapters> adapters_;
};

/// Nothing that a running adapter uses can be freed, so one that will not stop ends the process, with its
/// name.
void stop_or_exit(Adapters& adapters);

} // namespace lpl
