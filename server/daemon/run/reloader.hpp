#pragma once

#include "daemon/admin/socket.hpp"
#include "daemon/config/settings_reader.hpp"
#include "daemon/telemetry/log.hpp"

namespace lpl {

class Clock;
class TickLoop;

/// Reads the settings again on a thread of its own, and puts in force what can change live: all of that, or
/// after any error none.
class Reloader {
public:
    /// With no `source`, as for a recording, every reload is refused. The references must outlive the
    /// reloader.
    Reloader(std::optional<SettingsSource> source, const LoadedSettings& running, TickLoop& loop,
             const Clock& clock, Log& log);

    /// Queues a reload, whose answer a later update() sets. A `key` takes the place of the one in
    /// auth.key_file until that file changes; this is for a service whose copy of the file is fixed at its
    /// start.
    std::shared_ptr<const AdminAnswer> ask(const std::optional<TokenKey>& key = {});
    /// Call it between ticks.
    void update();

private:
    struct State {
        std::vector<EffectiveSetting> effective;
        std::vector<GivenOption> plugin_options;
        TokenKey key;
        /// What auth.key_file last held.
        TokenKey file_key;
    };
    struct Plan {
        Settings settings;
        State state;
        std::vector<std::string> applied{};
        std::vector<std::string> needs_restart{};
    };
    using Planned = std::expected<Plan, std::vector<Error>>;
    struct Asked {
        std::optional<TokenKey> key;
        std::shared_ptr<AdminAnswer> outcome;
    };

    [[nodiscard]] static Planned plan(const SettingsSource& source, State state,
                                      const std::optional<TokenKey>& key);
    [[nodiscard]] Result<Report> apply(Planned planned);

    std::optional<SettingsSource> source_;
    State state_;
    TickLoop& loop_;
    const Clock& clock_;
    Log& log_;
    /// Reloads run one at a time, since each starts from the outcome of the last. The first is under way.
    std::deque<Asked> asked_;
    std::optional<Pending<Planned>> planning_;
    TaskQueue task_queue_;
};

} // namespace lpl
