#include "plugin_host/game/game.hpp"

#include "core/check.hpp"
#include "plugin_host/game/forwarded_commands.hpp"
#include "plugin_host/game/handlers.hpp"
#include "plugin_host/game/movement_runner.hpp"
#include "plugin_host/game/system_runner.hpp"

namespace lpl {
namespace {

using Step = std::function<void()>;

CommandBuffer command_buffer_for(const Simulation& simulation, bool for_trials) {
    return {simulation.world().pool().worker_count(), simulation.settings().world.max_commands,
            simulation.settings().game.max_effect_bytes, for_trials};
}

void run_all(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
        step();
    }
}

} // namespace

struct Game::Parts {
    Parts(Plugins& loaded, Simulation& stepped, bool checking)
        : plugins(loaded), simulation(stepped), check(checking),
          command_buffer(command_buffer_for(stepped, false)),
          trial_command_buffer(command_buffer_for(stepped, true)) {
        size_t slot_count = 0;
        for (const SystemPlan& plan : plugins.systems()) {
            slot_count = std::max<size_t>(slot_count, plan.slot_count);
        }
        for (unsigned worker = 0; worker < stepped.world().pool().worker_count(); ++worker) {
            spaces.emplace_back(slot_count);
        }
    }

    void run(const Routine& routine, FunctionRef<void(Pass&)> body);

    /// Adds a step for the handler, if the plugin has it.
    template <class Handler>
    void add_step(std::vector<Step>& steps, lpl_instance& plugin, std::string_view name,
                  Handler lpl_handlers::* handler, void (Handlers::*deliver)(Pass&) const);
    void add_timer_steps(std::vector<Step>& steps, lpl_instance& plugin);
    void add_exclusive(std::string name, int order, std::function<void(SystemId)> work);
    void add_leaving();
    void add_system(const SystemPlan& plan, int order);
    void add_phase(lpl_phase phase);

    Plugins& plugins;
    Simulation& simulation;
    bool check;
    CommandBuffer command_buffer;
    CommandBuffer trial_command_buffer;
    Scratch<Overwritten> undo;
    Handlers handlers;
    std::vector<SystemRunner::Space> spaces;
    std::deque<Routine> routines;
    std::deque<SystemRunner> runners;
    std::optional<MovementRunner> movement;
    /// For the scheduler, in order.
    std::vector<System> systems;
    std::optional<Error> fault;
};

void Game::Parts::run(const Routine& routine, FunctionRef<void(Pass&)> body) {
    if (!check) {
        Pass pass{simulation, routine, command_buffer};
        body(pass);
        return;
    }
    LPL_ASSERT(undo.empty() && trial_command_buffer.admission().commands == 0);
    Pass trial{simulation, routine, trial_command_buffer, Pass::Kind::trial, &undo};
    const size_t table_mark = simulation.tables().undo_mark();
    trial_command_buffer.admission().copy_from(command_buffer.admission());
    body(trial);
    simulation.tables().undo_to(table_mark);
    for (size_t index = undo.size(); index-- > 0;) {
        std::memcpy(undo[index].at, &undo[index].bytes, undo[index].byte_count);
    }
    undo.clear();
    const std::optional<uint64_t> tried = trial_command_buffer.digest(plugins.declarations(), routine.rank);
    trial_command_buffer.clear();

    Pass real{simulation, routine, command_buffer, Pass::Kind::checked};
    body(real);
    const std::optional<uint64_t> given = command_buffer.digest(plugins.declarations(), routine.rank);
    const bool same_writes = trial.digest == real.digest;
    if (!fault && (!same_writes || (tried && given && *tried != *given))) {
        fault = Error{
            fmt::format("plugin '{}': '{}' is not deterministic: in tick {}, two runs from the same state {}",
                        routine.plugin.name, routine.name, simulation.tick(),
                        same_writes ? "gave different commands or effects" : "wrote different values")};
    }
}

template <class Handler>
void Game::Parts::add_step(std::vector<Step>& steps, lpl_instance& plugin, std::string_view name,
                           Handler lpl_handlers::* handler, void (Handlers::*deliver)(Pass&) const) {
    if (plugin.handlers && (*plugin.handlers).*handler != nullptr) {
        const Routine& routine =
            routines.emplace_back(fmt::format("{}.on_{}", plugin.name, name), plugin, routines.size());
        steps.emplace_back(
            [this, &routine, deliver] { run(routine, [&](Pass& pass) { (handlers.*deliver)(pass); }); });
    }
}

void Game::Parts::add_timer_steps(std::vector<Step>& steps, lpl_instance& plugin) {
    const std::span<const DeclaredTimer> timers = plugins.declarations().timers();
    for (uint32_t kind = 0; kind < timers.size(); ++kind) {
        if (timers[kind].plugin != &plugin) {
            continue;
        }
        const std::string name = timers[kind].name.substr(plugin.name.size() + 1);
        const Routine& routine =
            routines.emplace_back(fmt::format("{}.on_timer.{}", plugin.name, name), plugin, routines.size());
        steps.emplace_back([this, &routine, kind, handler = timers[kind].handler] {
            handlers.take_timers(simulation, kind);
            run(routine, [&](Pass& pass) { handlers.on_timer(pass, handler); });
        });
    }
}

void Game::Parts::add_exclusive(std::string name, int order, std::function<void(SystemId)> work) {
    systems.push_back({.name = std::move(name),
                       .order = order,
                       .reads = {"players", "events", "tiers"},
                       .writes = {"world"},
                       .run = std::move(work)});
}

void Game::Parts::add_leaving() {
    std::vector<Step> steps;
    for (const auto& plugin : plugins.all()) {
        add_step(steps, *plugin, "message", &lpl_handlers::message, &Handlers::on_parting_message);
    }
    for (const auto& plugin : plugins.all()) {
        add_step(steps, *plugin, "disconnect", &lpl_handlers::disconnect, &Handlers::on_disconnect);
        add_step(steps, *plugin, "leave", &lpl_handlers::leave, &Handlers::on_leave);
    }
    add_exclusive("leaving", stage::before_frame, [this, steps](SystemId self) {
        handlers.prepare(simulation);
        if (handlers.anyone_goes()) {
            run_all(steps);
            command_buffer.apply(simulation, plugins.declarations(), self);
        }
    });
}

void Game::Parts::add_system(const SystemPlan& plan, int order) {
    const DeclaredSystem& declared = *plan.declared;
    const Routine& routine = routines.emplace_back(declared.name, *declared.plugin, routines.size(), &plan);
    SystemRunner& runner = runners.emplace_back(plan, spaces);
    // Only a flush or a handler changes what needs no declaration, and those claim the whole world.
    System system{
        .name = declared.name,
        .order = order,
        .reads = {"players", "tiers", "world.id"},
        .run = [this, &routine, &runner](SystemId) { run(routine, [&](Pass& pass) { runner.run(pass); }); }};
    for (uint32_t index = 1; index < plan.uses.size(); ++index) {
        if (plan.uses[index].reads) {
            (plan.uses[index].writes ? system.writes : system.reads)
                .push_back("world." + plugins.declarations()[lpl_field_id{index}]->name);
        }
    }
    if (check) {
        system.writes = {"world"};
    }
    systems.push_back(std::move(system));
}

void Game::Parts::add_phase(lpl_phase phase) {
    const bool before = phase == LPL_BEFORE_PHYSICS;
    const int order = before ? stage::before_physics : stage::after_physics;
    const size_t earlier_systems = systems.size();
    for (const auto& plugin : plugins.all()) {
        std::vector<Step> steps;
        if (before) {
            add_step(steps, *plugin, "start", &lpl_handlers::start, &Handlers::on_start);
            // The plugin is declared even with no handler, since an earlier build may have had one, and the
            // state's hash says so.
            if (const size_t game = simulation.starts().declare(
                    simulation.settings().game.keys.key_of({StateKind::plugin, plugin->name}));
                !steps.empty()) {
                steps.back() = [this, start = steps.back(), game] {
                    if (simulation.starts().start(game)) {
                        start();
                    }
                };
            }
            add_step(steps, *plugin, "join", &lpl_handlers::join, &Handlers::on_join);
            add_step(steps, *plugin, "connect", &lpl_handlers::connect, &Handlers::on_connect);
            add_step(steps, *plugin, "input", &lpl_handlers::input, &Handlers::on_input);
            add_step(steps, *plugin, "message", &lpl_handlers::message, &Handlers::on_message);
            add_timer_steps(steps, *plugin);
            add_step(steps, *plugin, "tick", &lpl_handlers::tick, &Handlers::on_tick);
        } else {
            add_step(steps, *plugin, "contact", &lpl_handlers::contact, &Handlers::on_contact);
            add_step(steps, *plugin, "trigger", &lpl_handlers::trigger, &Handlers::on_trigger);
            add_step(steps, *plugin, "fall", &lpl_handlers::fall, &Handlers::on_fall);
        }
        if (!steps.empty()) {
            add_exclusive(plugin->name + (before ? ".on_frame" : ".on_touch"), order,
                          [steps](SystemId) { run_all(steps); });
        }
    }
    for (const SystemPlan& plan : plugins.systems()) {
        if (plan.declared->phase == phase) {
            add_system(plan, order);
        }
    }
    if (systems.size() != earlier_systems) {
        add_exclusive(before ? "commands" : "late_commands", order, [this](SystemId self) {
            command_buffer.apply(simulation, plugins.declarations(), self);
        });
    }
}

Result<std::unique_ptr<Game>> Game::install(Plugins& plugins, Simulation& simulation,
                                            bool check_determinism) {
    auto parts = std::make_unique<Parts>(plugins, simulation, check_determinism);
    if (std::ranges::any_of(plugins.all(), [](const auto& plugin) { return plugin->handlers.has_value(); })) {
        parts->add_leaving();
    }
    parts->add_phase(LPL_BEFORE_PHYSICS);
    parts->add_phase(LPL_AFTER_PHYSICS);
    for (System& system : std::exchange(parts->systems, {})) {
        if (const auto added = simulation.add_system(std::move(system)); !added) {
            return std::unexpected(added.error());
        }
    }
    if (const auto [function, plugin] = plugins.declarations().movement(); function != nullptr) {
        simulation.steering().set_function(
            std::bind_front(&MovementRunner::run,
                            &parts->movement.emplace(simulation, *plugin, function, check_determinism)));
    }
    simulation.set_command_reader(
        [&](ByteReader& in) { apply_forwarded_commands(simulation, plugins.declarations(), in); });
    return std::unique_ptr<Game>(new Game(std::move(parts)));
}

Game::Game(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Game::~Game() = default;

const std::optional<Error>& Game::fault() const {
    return parts_->fault || !parts_->movement ? parts_->fault : parts_->movement->fault();
}

} // namespace lpl
