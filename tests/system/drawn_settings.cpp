#include "system/drawn_settings.hpp"

#include "system/tally.h"

#include <fmt/format.h>

namespace lpl::test {
namespace {

constexpr uint32_t bodies_in_a_village = 22;
constexpr uint32_t pen_walls = 4;

} // namespace

uint32_t village_bodies() {
    return TALLY_VILLAGES * bodies_in_a_village + 3;
}

uint32_t scene_bodies() {
    return village_bodies() + pen_walls + Pen::inmates;
}

std::string mound_heights() {
    std::string samples(size_t{3} * 3 * 2, '\0');
    return samples.replace(8, 2, "\xff\xff");
}

std::string village_scene(uint32_t mound_m) {
    std::string text = R"(format = 2
ground = 0
[[spawn]]
base = [0, 0, 0]
size = [8, 8]
[[platform]]
size = [3, 0.5, 3]
waypoints = [[-14, 0.25, -14], [14, 0.25, -14]]
[[npc]]
name = "guard"
base = [8, 0, 8]
[[trigger]]
parent = "guard"
base = [8, 0, 8]
size = [4, 2, 4]
)";
    text += fmt::format("[[terrain]]\nfile = 'mound.r16'\nposition = [-30, 0, -6]\nsize = [24, {}, 24]\n",
                        mound_m);
    for (int village = 0; village < TALLY_VILLAGES; ++village) {
        const int x = village % TALLY_VILLAGES_ACROSS * TALLY_SPACING_M;
        const int z = village / TALLY_VILLAGES_ACROSS * TALLY_SPACING_M;
        for (const char* kind : {"of = 'box'\ncount = 4", "of = 'body'\ncount = 9\nrewindable = true",
                                 "of = 'npc'\ncount = 6\nspeed = 4"}) {
            text += fmt::format("[[scatter]]\n{}\nbase = [{}, 0, {}]\nspread = [70, 0, 70]\n", kind, x, z);
        }
        text += fmt::format("[[stack]]\nbase = [{}, 0, {}]\ncount = 3\n", x - 6, z + 6);
    }
    for (const int side : {-Pen::half_width_m, Pen::half_width_m}) {
        static constexpr const char* wall = "[[box]]\nbase = [{}, 0, {}]\nsize = [{}, 30, {}]\n";
        text += fmt::format(wall, Pen::x_m + side, Pen::z_m, 0.2, 2 * Pen::half_width_m);
        text += fmt::format(wall, Pen::x_m, Pen::z_m + side, 2 * Pen::half_width_m, 0.2);
    }
    text += fmt::format(
        "[[scatter]]\nof = 'npc'\ncount = {}\nspeed = 12\nbase = [{}, 0, {}]\nspread = [3, 0, 3]\n",
        Pen::inmates, Pen::x_m, Pen::z_m);
    // Last, so that the other bodies keep their ids and their seeds. From one edition to the next these come,
    // go, move and grow, in the first village and in one that is mostly paged out.
    if (mound_m > 1) {
        text += fmt::format("[[box]]\nbase = [{}, 0, {}]\nsize = [2, {}, 2]\n", TALLY_SPACING_M - 6,
                            6 + mound_m / 4, mound_m);
    }
    if (mound_m > 2) {
        text += fmt::format("[[box]]\nname = 'gate'\nbase = [{0}, 0, 12]\nsize = [3, 2, 1]\n"
                            "[[anchor]]\nname = 'gate'\nposition = [{0}, 0, 12]\n",
                            mound_m);
    }
    return text;
}

DrawnSettings::DrawnSettings(Random& random) {
    const bool tiers = random.below(6) != 0;
    const bool arena = random.below(2) == 0;
    roomy = random.below(3) != 0;
    // With tiers, a scene that is too large starts out in pages.
    const uint32_t tight = tiers && random.below(2) == 0 ? 60 : scene_bodies() + 4;
    values = {
        {"net.listen", "'192.0.2.1:7777'"},
        {"net.client_upload_kib_per_second", std::to_string(upload_kib_per_second)},
        {"auth.allow_development_key", "true"},
        {"metrics.listen", "'off'"},
        {"overload.shed_after_seconds", "1"},
        {"overload.restore_after_seconds", "1"},
        {"sim.tick_rate", one_of(random, {"20", "30", "30", "60"})},
        {"sim.max_rewindable", one_of(random, {"4096", "4096", "90"})},
        {"world.scene", "'./villages.toml'"},
        {"world.seed", std::to_string(random.below(1'000'000))},
        {"world.max_entities", std::to_string(roomy ? 4096 : tight)},
        {"world.max_commands", "4096"},
        {"physics.max_touches", "1024"},
        {"replication.view_radius", one_of(random, {"16", "32"})},
        {"tiers.enabled", tiers ? "true" : "false"},
        {"plugins.load", arena ? "['" LPL_ARENA "', '" LPL_TALLY "']" : "['" LPL_TALLY "']"},
        {"plugins.max_timers", "4096"},
        {"plugins.max_effect_kib", std::to_string(int{TALLY_EFFECT_KIB})},
        {"plugins.tally.beat_ticks", one_of(random, {"7", "50", "200"})},
    };
    if (arena) {
        values["plugins.arena.npcs"] = one_of(random, {"4", "12"});
        values["plugins.arena.respawn_ms"] = "500";
    }
    draw_for_start(random);
    values["storage.paging"] = "true";
    relax();
}

void DrawnSettings::draw_for_start(Random& random) {
    values["netcode.strategy"] = one_of(random, {"'authoritative'", "'rollback'", "'rollback'"});
    values["netcode.rollback_window"] = one_of(random, {"2", "8", "16"});
    values["netcode.rollback_budget"] = one_of(random, {"1", "2", "4"});
    values["sim.threads"] = one_of(random, {"1", "1", "1", "3"});
    values["world.chunk_size"] = one_of(random, {"16", "32", "128", "128", "1024"});
    values["world.max_absent_players"] = one_of(random, {"0", "1", "2", "65536"});
    values["physics.backend"] =
        one_of(random, {"'cpu'", "'cpu'", "'cpu'", "'cpu'", "'scalar'", "'cuda-host'"});
    values["replication.snapshot_rate"] = one_of(random, {"10", "20", "60"});
    values["plugins.check_determinism"] = random.below(6) == 0 ? "true" : "false";
    values["storage.sync_ms"] = one_of(random, {"20", "250", "400"});
    values["storage.checkpoint_seconds"] = one_of(random, {"1", "2", "5", "60"});
    values["storage.hash_ticks"] = one_of(random, {"0", "1", "7"});
    values["storage.keep_minutes"] = one_of(random, {"0", "60", "60"});
    values["storage.paging"] = random.below(6) != 0 ? "true" : "false";
    values["storage.prefetch_radius"] = one_of(random, {"0", "128"});
    page_after_seconds = one_of(random, {1U, 2U});
    max_backlog_bytes = one_of<uint64_t>(random, {12'000, 1 << 20});
}

void DrawnSettings::draw_for_reload(Random& random) {
    const uint32_t active_m = one_of(random, {32U, 48U, 100U});
    values["tiers.active_radius"] = std::to_string(active_m);
    values["tiers.background_radius"] = std::to_string(active_m + one_of(random, {0U, 16U, 120U}));
    // A reload raises no client above the rate that it connected with, so each must be enough to converge.
    values["net.client_kib_per_second"] = one_of(random, {"24", "64", "256"});
    values["net.max_sessions"] = one_of(random, {"2", "16", "16"});
    values["net.max_queued_kib"] = one_of(random, {"4", "1024", "1024"});
    values["net.gather_messages_ms"] = one_of(random, {"0", "50", "100"});
    values["net.pair_inputs"] = one_of(random, {"'auto'", "'always'", "'never'"});
}

void DrawnSettings::relax() {
    values["net.client_kib_per_second"] = "256";
    values["net.max_sessions"] = "16";
    values["net.max_queued_kib"] = "1024";
}

void DrawnSettings::toggle_tiers() {
    std::string& enabled = values["tiers.enabled"];
    enabled = enabled == "true" ? "false" : "true";
}

std::string DrawnSettings::to_toml() const {
    std::string text;
    for (const auto& [key, value] : values) {
        text += fmt::format("{} = {}\n", key, value);
    }
    return text;
}

} // namespace lpl::test
