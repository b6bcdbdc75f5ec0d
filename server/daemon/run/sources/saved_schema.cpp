#include "daemon/run/sources/saved_schema.hpp"

#include "daemon/run/engine.hpp"
#include "mesh/checkpoints/shard_checkpoint.hpp"
#include "plugin_host/plugins.hpp"
#include "store/folder.hpp"
#include "store/recovery/recovery.hpp"

namespace lpl {
namespace {

GameSchema schema_in(const Rules& rules) {
    GameSchema schema = parse_schema(rules.schema);
    for (const Rules::Plugin& plugin : rules.plugins) {
        schema[{StateKind::plugin, plugin.name}];
    }
    return schema;
}

Result<Rules> latest_readable_rules(Store& store) {
    return then(store.list({.kind = RecordKind::rules, .newest_first = true}),
                [&](const std::vector<Listed>& listed) {
                    Result<Rules> rules = fail("the store has no record of its rules");
                    for (size_t index = 0; !rules && index < listed.size(); ++index) {
                        rules = read_rules(store, listed[index].id.tick);
                    }
                    return rules;
                });
}

Result<> check_entities(const LoadedSettings& loaded, Store& store) {
    const uint32_t limit = loaded.settings.simulation.world.max_entities;
    const Result<Checkpoint> checkpoint = then(read_extent(store), [&](const Extent& extent) {
        return read_checkpoint(store, extent.checkpoints.back());
    });
    return !checkpoint || checkpoint->entities <= limit
               ? Result<>()
               : fail("the world has {} entities in memory, and world.max_entities is {} (raise it)",
                      checkpoint->entities, limit);
}

// A running mesh may erase the rules between the listing and the reading, so it tries again.
Result<std::optional<Rules>> read_shared_rules(const MeshSettings& settings) {
    PostgresSettings postgres = settings.postgres;
    postgres.makes_tables = false;
    const std::unique_ptr<SharedStore> store = open_postgres(postgres, settings.world);
    for (int tries = 1;; ++tries) {
        const auto listed = store->list({.kind = RecordKind::rules, .limit = 1, .newest_first = true});
        if (!listed || listed->empty()) {
            return then(listed, [](const auto&) { return std::optional<Rules>(); });
        }
        if (Result<Rules> rules = read_rules(*store, listed->front().id.tick); rules || tries == 3) {
            return then(std::move(rules), [](Rules read) { return std::optional(std::move(read)); });
        }
    }
}

} // namespace

Result<> adopt_schema(LoadedSettings& loaded, const Rules& stored, const StoreLog& log) {
    // check_change() refuses a world of a newer version, with a better reason than this function could give.
    if (stored.simulation_version > simulation_version) {
        return {};
    }
    const StorageSettings& storage = loaded.settings.storage;
    const Declarations& declarations = loaded.plugins->declarations();
    const GameSchema now = schema_in(rules_of(loaded));
    Migrations migrations = declarations.migrations();
    // A plugin's declared drops count only for what it no longer has. For a field that it still has, a drop
    // would allow any narrowing.
    std::erase_if(migrations.drops, [&](const StateName& part) { return now.contains(part); });
    migrations.drops.merge(parse_state_names(storage.drop).value_or(std::set<StateName>()));

    SchemaChange change = compare_schemas(schema_in(stored), stored.keys, now, migrations);
    if (change.has_unintended_loss() && !storage.accept_loss) {
        std::erase_if(change.missing_plugins, [&](const std::string& name) {
            return std::ranges::none_of(stored.plugins, [&](const Rules::Plugin& plugin) {
                return plugin.name == name && plugin.has_state;
            });
        });
        return std::unexpected(change.refusal());
    }
    std::ranges::for_each(change.notes, log.info);
    for (const SchemaChange::Loss& loss : change.losses) {
        log.warning(fmt::format("{}; going on, since {}", loss.cause,
                                loss.is_intended ? "that loss is intended" : "loss is accepted"));
    }
    declarations.apply_to(loaded.settings.simulation, change.keys);
    return {};
}

Result<> adopt_schema(LoadedSettings& loaded, Store& store, const StoreLog& log) {
    const Result<Rules> stored = latest_readable_rules(store);
    if (!stored && loaded.settings.storage.accept_loss) {
        log.warning("no record of the world's schema can be read, so whatever the game has renamed since it "
                    "first declared it loses its values");
    }
    return stored ? adopt_schema(loaded, *stored, log) : Result<>();
}

Result<> check_saved_world(LoadedSettings& loaded, const StoreLog& log) {
    const StoreLog warnings{.warning = log.warning};
    const auto check = [&](const Rules& stored) {
        return then(adopt_schema(loaded, stored, warnings),
                    [&] { return check_change(stored, rules_of(loaded), warnings); });
    };
    const auto unread = [&](const Error& cause) {
        log.warning("the saved world is not checked, since it cannot be read: " + cause.message);
        return Result<>();
    };
    const auto in = [](const std::string& place, const Result<>& verdict) {
        return verdict ? verdict
                       : fail("a start would refuse the world {}: {}", place, verdict.error().message);
    };
    if (const MeshSettings& mesh = loaded.settings.mesh; mesh.enabled()) {
        const Result<std::optional<Rules>> stored = read_shared_rules(mesh);
        if (!stored || *stored) {
            return stored ? in(fmt::format("'{}'", mesh.world), check(**stored)) : unread(stored.error());
        }
    }
    const std::string folder = loaded.settings.storage.folder;
    if (folder.empty() || !WorldFolder::seems_to_have_world(folder)) {
        return {};
    }
    const Result<std::unique_ptr<Store>> store = open_to_read(folder);
    const Result<Rules> stored = store ? latest_readable_rules(**store) : std::unexpected(store.error());
    if (!stored) {
        return unread(stored.error());
    }
    return in(fmt::format("in '{}'", folder),
              then(check(*stored), [&] { return check_entities(loaded, **store); }));
}

} // namespace lpl
