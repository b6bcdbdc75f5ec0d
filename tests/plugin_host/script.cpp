#include "plugin_host/script.hpp"

#include "core/check.hpp"
#include "support/plain_settings.hpp"

#include <map>

namespace lpl::test {
namespace {

// A setup function is handed nothing else that could lead to its script.
std::multimap<std::string, Script*> scripts;

template <auto member, class Result, class... Arguments>
void bind(const Script& script, Result (*&handler)(void*, Arguments...)) {
    if (script.*member) {
        handler = [](void* user, Arguments... arguments) {
            return (static_cast<Script*>(user)->*member)(arguments...);
        };
    }
}

template <auto member, size_t index, class... Arguments>
void nth(void* user, Arguments... arguments) {
    (static_cast<Script*>(user)->*member)[index](arguments...);
}

void* set_up_script(const lpl_host*, lpl_instance* self) {
    Script& script = *scripts.find(self->name)->second;
    script.self = self;
    script.systems.clear();
    script.timers.clear();
    if (script.setup) {
        script.setup();
    }
    lpl_handlers handlers{};
    handlers.size = sizeof handlers;
    bind<&Script::admit>(script, handlers.admit);
    bind<&Script::leave>(script, handlers.leave);
    bind<&Script::disconnect>(script, handlers.disconnect);
    bind<&Script::start>(script, handlers.start);
    bind<&Script::join>(script, handlers.join);
    bind<&Script::connect>(script, handlers.connect);
    bind<&Script::input>(script, handlers.input);
    bind<&Script::message>(script, handlers.message);
    bind<&Script::tick>(script, handlers.tick);
    bind<&Script::contact>(script, handlers.contact);
    bind<&Script::trigger>(script, handlers.trigger);
    bind<&Script::fall>(script, handlers.fall);
    bind<&Script::crush>(script, handlers.crush);
    bind<&Script::lost_ride>(script, handlers.lost_ride);
    host->set_handlers(self, &handlers);
    lpl_adapter_fn* adapter = nullptr;
    bind<&Script::adapter>(script, adapter);
    if (adapter != nullptr) {
        host->set_adapter(self, adapter);
    }
    return &script;
}

std::unique_ptr<Plugins> accepted(Plugins::Loaded loaded) {
    if (!loaded) {
        throw std::runtime_error(refusal(loaded));
    }
    return std::move(*loaded);
}

} // namespace

Script::Script(const char* own_name, const char* own_needs) : name(own_name), needs(own_needs) {
    scripts.emplace(name, this);
}

Script::~Script() {
    std::erase_if(scripts, [&](const auto& entry) { return entry.second == this; });
}

lpl_plugin Script::entry() const {
    return {sizeof(lpl_plugin),
            LPL_PLUGIN_ABI,
            name,
            set_up_script,
            [](void* user) { ++static_cast<Script*>(user)->teardowns; },
            needs,
            nullptr};
}

lpl_component_id Script::component(const char* called, lpl_visibility visibility) const {
    return host->add_component(self, called, visibility);
}

lpl_field_id Script::field(lpl_component_id of, const char* called, lpl_type type, int64_t initial,
                           lpl_visibility visibility, uint32_t dropped_bits) const {
    const lpl_field_def def{sizeof def, type, called, visibility, dropped_bits, initial};
    return host->add_field(self, of, &def);
}

void Script::system(lpl_system_def def, std::function<void(const lpl_batch*)> run) {
    constexpr auto all = &Script::systems;
    constexpr std::array<decltype(def.run), 4> functions = {nth<all, 0>, nth<all, 1>, nth<all, 2>,
                                                            nth<all, 3>};
    def.size = sizeof def;
    def.run = functions.at(systems.size());
    systems.push_back(std::move(run));
    host->add_system(self, &def);
}

lpl_timer_id Script::timer(const char* called, std::function<void(lpl_actor, int64_t)> handler) {
    constexpr std::array<lpl_timer_fn*, 2> functions = {nth<&Script::timers, 0>, nth<&Script::timers, 1>};
    timers.push_back(std::move(handler));
    return host->add_timer(self, called, functions.at(timers.size() - 1));
}

std::string refusal(const Plugins::Loaded& loaded) {
    std::string lines;
    for (size_t index = 0; !loaded && index < loaded.error().size(); ++index) {
        lines += (index == 0 ? "" : "\n") + loaded.error()[index].message;
    }
    return lines;
}

Plugins::Loaded set_up(std::initializer_list<const Script*> given, const PluginSettings& settings) {
    std::vector<lpl_plugin> entries(given.size());
    std::ranges::transform(given, entries.begin(), &Script::entry);
    return Plugins::set_up(entries, settings, {});
}

SimulationSettings small_world() {
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 20'000;
    settings.scene.name = "empty";
    return settings;
}

SimulationSettings with_plugins(SimulationSettings settings, const Plugins& plugins) {
    const StorageKeys keys = settings.game.keys;
    plugins.declarations().apply_to(settings, keys);
    return settings;
}

Play::Play(Plugins::Loaded loaded, Scene scene, const SimulationSettings& settings, unsigned workers,
           bool check)
    : plugins(accepted(std::move(loaded))),
      stage(std::move(scene), with_plugins(settings, *plugins), workers),
      game(Game::install(*plugins, *stage.operator->(), check).value()) {
    plugins->set_log(
        [this](lpl_log_level, std::string_view, std::string_view text) { (log += text) += '\n'; });
}

void Play::run(int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
        stage.run(1);
        stage->effects().release(stage->tick(), [&](const Effect& effect, std::span<const uint8_t> bytes) {
            plugins->release(effect, bytes);
            effects.emplace_back(effect, std::string(bytes.begin(), bytes.end()));
        });
    }
}

std::optional<int64_t> Play::value(uint64_t id, std::string_view name) const {
    const Declarations& declarations = plugins->declarations();
    const auto field = std::ranges::find(declarations.fields(), name, &Field::name);
    LPL_CHECK(field != declarations.fields().end());
    const Component* component = declarations[lpl_component_id{field->component}];
    const EntityView entity = stage[EntityId{id}];
    if (!entity || (component != nullptr && entity.value(component->presence) == 0)) {
        return std::nullopt;
    }
    return read_field(entity, *field);
}

std::vector<uint64_t> Play::all_with(std::string_view name) {
    const Column<uint8_t> presence{stage->world().schema().find(name)->place};
    std::vector<uint64_t> ids;
    stage->world().for_each_chunk([&](const Chunk& chunk) {
        for (uint32_t row = 0; row < chunk.size(); ++row) {
            if (EntityView{&chunk, row}.value(presence) != 0) {
                ids.push_back(static_cast<uint64_t>(chunk[column::id][row]));
            }
        }
    });
    std::ranges::sort(ids);
    return ids;
}

int64_t get(lpl_actor me, uint64_t entity, lpl_field_id field) {
    int64_t value = 0;
    host->get(me, entity, field, &value);
    return value;
}

uint64_t spawn(lpl_actor me, double x, double z, uint32_t flags) {
    lpl_body_def def = lpl_body_def_default();
    def.position = to_abi(point(x, 0.5, z));
    def.flags = flags;
    uint64_t provisional_id = 0;
    LPL_CHECK(host->spawn(me, &def, &provisional_id) == LPL_OK);
    return provisional_id;
}

} // namespace lpl::test
