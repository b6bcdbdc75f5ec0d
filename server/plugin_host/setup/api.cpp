// The host's functions that take an lpl_instance.

#include "plugin_host/abi.hpp"
#include "plugin_host/plugins.hpp"

namespace lpl {
namespace {

constexpr std::string_view unsized_definition = "its definition is null, or its size is not set";

bool is_setting_up(lpl_instance* self) {
    if (!self->in_setup && self->mistakes++ == 0) {
        self->host.log(LPL_LOG_ERROR, *self, "it read a setting or made a declaration after its setup");
    }
    return self->in_setup;
}

/// Runs `declare`, and turns its error into a refusal of the start. Gives a handle's index, or 0.
template <class Declare>
uint32_t checked(lpl_instance* self, std::string_view what, const char* name, Declare declare) {
    if (!is_setting_up(self)) {
        return 0;
    }
    const auto declared = declare(self->host.declarations());
    if (!declared) {
        self->setup_errors.push_back({fmt::format(
            "{}{}: {}", what, name != nullptr ? fmt::format(" '{}'", name) : "", declared.error().message)});
        return 0;
    }
    if constexpr (requires { +*declared; }) {
        return *declared;
    }
    return 0;
}

void add_settings(lpl_host& host) {
    host.setting_bool = [](lpl_instance* self, const char* key, bool usual) {
        return is_setting_up(self) ? self->options.boolean(text_of(key), usual) : usual;
    };
    host.setting_integer = [](lpl_instance* self, const char* key, int64_t usual, int64_t min, int64_t max) {
        return is_setting_up(self) ? self->options.integer(text_of(key), usual, min, max) : usual;
    };
    host.setting_number = [](lpl_instance* self, const char* key, double usual, double min, double max) {
        return is_setting_up(self) ? self->options.number(text_of(key), usual, min, max) : usual;
    };
    host.setting_fixed = [](lpl_instance* self, const char* key, double usual, double min, double max) {
        constexpr double most = 32767;
        const double number =
            host_table().setting_number(self, key, usual, std::max(min, -most), std::min(max, most));
        return to_fixed(number).value_or(Fixed32{}).raw;
    };
    host.setting_text = [](lpl_instance* self, const char* key, const char* usual) {
        return is_setting_up(self) ? self->options.text(text_of(key), text_of(usual), false).c_str() : usual;
    };
    host.setting_path = [](lpl_instance* self, const char* key, const char* usual) {
        return is_setting_up(self) ? self->options.text(text_of(key), text_of(usual), true).c_str() : usual;
    };
    host.setting_count = [](lpl_instance* self, const char* key) {
        return is_setting_up(self) ? self->options.count(text_of(key)) : 0;
    };
    host.tick_rate = [](const lpl_instance* self) { return self->host.tick_rate(); };
}

void add_state(lpl_host& host) {
    host.add_component = [](lpl_instance* self, const char* name, lpl_visibility visibility) {
        return lpl_component_id{checked(self, "component", name, [&](Declarations& all) {
            return all.add_component(*self, text_of(name), visibility);
        })};
    };
    host.add_field = [](lpl_instance* self, lpl_component_id component, const lpl_field_def* given) {
        const auto def = read_sized(given);
        return lpl_field_id{checked(self, "field", def ? def->name : nullptr, [&](Declarations& all) {
            return def ? all.add_field(*self, component, *def) : fail("{}", unsized_definition);
        })};
    };
    host.find_component = [](lpl_instance* self, const char* name) {
        return lpl_component_id{checked(self, "find_component", nullptr, [&](Declarations& all) {
            return all.find_component(*self, text_of(name));
        })};
    };
    host.find_field = [](lpl_instance* self, const char* name) {
        return lpl_field_id{checked(self, "find_field", nullptr,
                                    [&](Declarations& all) { return all.find_field(*self, text_of(name)); })};
    };
    host.add_timer = [](lpl_instance* self, const char* name, lpl_timer_fn* handler) {
        return lpl_timer_id{checked(self, "timer", name, [&](Declarations& all) {
            return all.add_timer(*self, text_of(name), handler);
        })};
    };
    host.add_table = [](lpl_instance* self, const char* name) {
        return lpl_table_id{checked(self, "table", name,
                                    [&](Declarations& all) { return all.add_table(*self, text_of(name)); })};
    };
    host.add_table_with = [](lpl_instance* self, const lpl_table_def* given) {
        const auto def = read_sized(given);
        return lpl_table_id{checked(self, "table", def ? def->name : nullptr, [&](Declarations& all) {
            return def ? all.add_table(*self, text_of(def->name), def->visibility, def->max_bytes)
                       : fail("{}", unsized_definition);
        })};
    };
    host.add_metric = [](lpl_instance* self, const char* name, lpl_metric_kind kind, const char* help) {
        return lpl_metric_id{checked(self, "metric", name, [&](Declarations& all) {
            return all.add_metric(*self, text_of(name), kind, text_of(help));
        })};
    };
}

void add_migrations(lpl_host& host) {
    host.renamed = [](lpl_instance* self, lpl_state_kind kind, const char* former_name, const char* name) {
        checked(self, "renamed", former_name, [&](Declarations& all) {
            return all.add_rename(*self, kind, text_of(former_name), text_of(name));
        });
    };
    host.retyped = [](lpl_instance* self, lpl_field_id field, lpl_type former_type) {
        checked(self, "retyped", nullptr,
                [&](Declarations& all) { return all.add_conversion(*self, field, former_type); });
    };
    host.dropped = [](lpl_instance* self, lpl_state_kind kind, const char* name) {
        checked(self, "dropped", name,
                [&](Declarations& all) { return all.add_drop(*self, kind, text_of(name)); });
    };
}

void add_behaviour(lpl_host& host) {
    host.add_system = [](lpl_instance* self, const lpl_system_def* given) {
        const auto def = read_sized(given);
        checked(self, "system", def ? def->name : nullptr, [&](Declarations& all) {
            return def ? all.add_system(*self, *def) : fail("{}", unsized_definition);
        });
    };
    host.set_handlers = [](lpl_instance* self, const lpl_handlers* given) {
        checked(self, "set_handlers", nullptr, [&](Declarations&) -> Result<> {
            if (std::exchange(self->handlers, read_sized(given))) {
                return fail("it is called twice");
            }
            return self->handlers ? Result<>() : fail("{}", unsized_definition);
        });
    };
    host.set_avatar = [](lpl_instance* self, const lpl_avatar_def* given) {
        const auto def = read_sized(given);
        checked(self, "the avatar", nullptr, [&](Declarations& all) {
            return def ? all.set_avatar(*self, *def) : fail("{}", unsized_definition);
        });
    };
    host.set_movement = [](lpl_instance* self, const lpl_movement_rules* given, lpl_movement_fn* function) {
        const auto rules = read_sized(given);
        checked(self, "the movement", nullptr, [&](Declarations& all) {
            return rules || given == nullptr ? all.set_movement(*self, rules ? &*rules : nullptr, function)
                                             : fail("{}", unsized_definition);
        });
    };
    host.reveal = [](lpl_instance* self, uint32_t flags) {
        checked(self, "reveal", nullptr, [&](Declarations& all) { return all.add_revealed(flags); });
    };
    host.set_bot = [](lpl_instance* self, lpl_bot_fn* bot) {
        checked(self, "the bot", nullptr, [&](Declarations& all) { return all.set_bot(*self, bot); });
    };
    host.set_adapter = [](lpl_instance* self, lpl_adapter_fn* run) {
        checked(self, "set_adapter", nullptr, [&](Declarations&) {
            return run != nullptr && std::exchange(self->adapter, run) == nullptr
                       ? Result<>()
                       : fail("it is called twice, or with null");
        });
    };
}

} // namespace

void add_setup_functions(lpl_host& host) {
    add_settings(host);
    add_state(host);
    add_migrations(host);
    add_behaviour(host);
    host.fail = [](lpl_instance* self, const char* why) {
        if (is_setting_up(self)) {
            self->setup_errors.push_back({std::string(text_of(why))});
        }
    };
    host.log_now = [](lpl_instance* self, lpl_log_level level, const char* text) {
        if (static_cast<uint32_t>(level) > LPL_LOG_ERROR || text == nullptr) {
            ++self->mistakes;
            return LPL_ERROR_ARGUMENT;
        }
        self->host.log(level, *self, text);
        return LPL_OK;
    };
    host.measure_now = [](lpl_instance* self, lpl_metric_id id, int64_t value) {
        PluginMetric* metric = self->host.declarations()[id];
        if (metric == nullptr || (metric->kind == LPL_COUNTER && value < 0)) {
            ++self->mistakes;
            return LPL_ERROR_ARGUMENT;
        }
        metric->measure(value);
        return LPL_OK;
    };
}

} // namespace lpl
