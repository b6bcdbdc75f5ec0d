#include "daemon/run/reloader.hpp"

#include "core/check.hpp"
#include "daemon/run/preflight/preflight.hpp"
#include "daemon/run/tick_loop.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>

namespace lpl {
namespace {

// A pipe has been read to its end, and would now look like an empty file.
bool can_be_read_again(const std::string& path) {
    std::error_code ignored;
    return !std::filesystem::is_other(path, ignored);
}

std::vector<std::string> changed_options(std::span<const GivenOption> before,
                                         std::span<const GivenOption> after) {
    std::map<std::string, std::array<std::string, 2>> texts;
    for (const size_t side : {0U, 1U}) {
        for (const GivenOption& option : side == 0 ? before : after) {
            const TomlValue& value = option.value;
            const std::optional<int64_t> whole = whole_number(value);
            texts[option.key].at(side) = whole ? std::to_string(*whole)
                                               : fmt::format("{} {} {} {}", describe(value.kind),
                                                             value.boolean, value.real, value.string);
        }
    }
    std::vector<std::string> keys;
    for (const auto& [key, both] : texts) {
        if (both[0] != both[1]) {
            keys.push_back("plugins." + key);
        }
    }
    return keys;
}

} // namespace

Reloader::Reloader(std::optional<SettingsSource> source, const LoadedSettings& running, TickLoop& loop,
                   const Clock& clock, Log& log)
    : source_(std::move(source)),
      state_{running.effective, running.settings.plugins.options, running.settings.server.session.key,
             running.settings.server.session.key},
      loop_(loop), clock_(clock), log_(log) {}

std::shared_ptr<const AdminAnswer> Reloader::ask(const std::optional<TokenKey>& key) {
    // A queued reload that has not begun will read all that this one would, so the two share an outcome.
    if (asked_.size() > 1 && asked_.back().key == key) {
        return asked_.back().outcome;
    }
    return asked_.emplace_back(key, std::make_shared<AdminAnswer>()).outcome;
}

void Reloader::update() {
    if (asked_.empty()) {
        LPL_ASSERT(!planning_);
        return;
    }
    if (!planning_) {
        planning_ = task_queue_.run([source = source_, state = state_, key = asked_.front().key] {
            return source ? plan(*source, state, key)
                          : std::unexpected(std::vector{
                                Error{"a recording plays under the settings that it began with"}});
        });
    } else if (Planned* planned = planning_->get()) {
        LPL_ASSERT(!asked_.front().outcome->has_value());
        *asked_.front().outcome = apply(std::move(*planned));
        asked_.pop_front();
        planning_.reset();
    }
}

Reloader::Planned Reloader::plan(const SettingsSource& source, State state,
                                 const std::optional<TokenKey>& key) {
    if (source.file && !can_be_read_again(*source.file)) {
        return std::unexpected(
            std::vector{Error{fmt::format("'{}' is not a file that can be read again", *source.file)}});
    }
    SettingsResult wanted = read_settings(source);
    if (!wanted) {
        return std::unexpected(wanted.error());
    }
    if (can_be_read_again(wanted->settings.key_file)) {
        const Result<TokenKey> file_key = read_key(*wanted);
        if (!file_key) {
            return std::unexpected(std::vector{file_key.error()});
        }
        state.key = std::exchange(state.file_key, *file_key) != *file_key ? *file_key : state.key;
    }
    state.key = key.value_or(state.key);

    Plan plan{.settings = {}, .state = std::move(state)};
    for (size_t row = 0; row < wanted->effective.size(); ++row) {
        EffectiveSetting& running = plan.state.effective[row];
        LPL_ASSERT(running.row == wanted->effective[row].row);
        const bool live = running.row->live;
        if (wanted->effective[row].value != running.value) {
            (live ? plan.applied : plan.needs_restart).emplace_back(running.row->key);
        }
        running = live ? wanted->effective[row] : running;
    }
    std::ranges::move(changed_options(plan.state.plugin_options, wanted->settings.plugins.options),
                      std::back_inserter(plan.needs_restart));

    // The file must make sense, and so must its mixture with what cannot change: a development key that is
    // fine for the file's net.listen may not be for the one in force.
    LoadedSettings mixed{to_settings(plan.state.effective), plan.state.effective, std::nullopt};
    for (LoadedSettings* candidate : {&*wanted, &mixed}) {
        candidate->settings.server.session.key = plan.state.key;
        if (std::vector<Error> errors = check_together(*candidate); !errors.empty()) {
            return std::unexpected(std::move(errors));
        }
    }
    plan.settings = std::move(mixed.settings);
    return plan;
}

Result<Report> Reloader::apply(Planned planned) {
    loop_.count_reload(planned.has_value(), planned ? planned->needs_restart.size() : 0);
    if (!planned) {
        std::string all;
        for (const Error& error : planned.error()) {
            log_.at(LogLevel::error, "the reload changed nothing: {}", error.message);
            all += (all.empty() ? "" : "; ") + error.message;
        }
        return fail("the reload changed nothing: {}", all);
    }
    const SessionSettings& before = loop_.settings().server.session;
    SessionSettings& session = planned->settings.server.session;
    const uint64_t overlap_end_ns = clock_.now_ns() + planned->settings.key_overlap_seconds * ns_per_second;
    const bool rotated = session.key != before.key;
    session.old_key = rotated ? before.key : before.old_key;
    // A shorter overlap also cuts one that is running. Anyone can mint with the development key, so it gets
    // none.
    session.old_key_until_ns = session.old_key == development_key() ? 0
                               : rotated                            ? overlap_end_ns
                                         : std::min(before.old_key_until_ns, overlap_end_ns);
    if (rotated) {
        planned->applied.emplace_back("the key");
    }
    // These lines are logged before log.level changes, since the new level might hide them.
    log_.info("reloaded; applied: {}",
              planned->applied.empty() ? "nothing" : fmt::format("{}", fmt::join(planned->applied, ", ")));
    if (!planned->needs_restart.empty()) {
        log_.warning("these need a restart: {}", fmt::format("{}", fmt::join(planned->needs_restart, ", ")));
    }
    loop_.reconfigure(planned->settings);
    state_ = std::move(planned->state);
    return Report().add("applied", planned->applied).add("needs_restart", planned->needs_restart);
}

} // namespace lpl
