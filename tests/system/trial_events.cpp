// What befalls a running daemon in a spell of trouble.

#include "system/trial.hpp"

#include "system/tally.h"

#include <fmt/format.h>

namespace lpl::test {
namespace {

NetworkConditions drawn_link(Random& random) {
    return {.delay_ns = one_of(random, {0U, 15U, 60U, 150U}) * ns_per_ms,
            .jitter_ns = one_of(random, {0U, 30U, 120U}) * ns_per_ms,
            .loss = one_of(random, {0.0, 0.02, 0.1, 0.35}),
            .duplication = one_of(random, {0.0, 0.2}),
            .reordering = one_of(random, {0.0, 0.2})};
}

std::string link_text(const NetworkConditions& link) {
    return fmt::format("{} ms, jitter {} ms, loss {}, duplication {}, reordering {}",
                       link.delay_ns / ns_per_ms, link.jitter_ns / ns_per_ms, link.loss, link.duplication,
                       link.reordering);
}

} // namespace

void Trial::cause_event() {
    const uint32_t dice = random_.below(100);
    if (daemon_->metric_values().paused && dice % 2 == 0) {
        tell("resume");
        daemon_->ctl({"resume"});
    } else if (dice < 4) {
        stall_disk();
    } else if (dice < 7) {
        tell("a client that sends junk arrives");
        flooder_.arrive();
    } else if (dice < 11) {
        damage_player_record();
    } else if (dice < 14) {
        stall_fetches();
    } else if (dice < 36) {
        disturb_visitor(*std::next(visitors_.begin(), random_.below(visitors_.size())));
    } else if (dice < 46) {
        disturb_network();
    } else if (dice < 72) {
        operate();
    } else if (dice < 80) {
        const bool valid = random_.below(4) != 0;
        settings_.draw_for_reload(random_);
        reload(valid);
    } else if (dice < 84) {
        set_disk_full(true);
    } else if (dice < 90) {
        set_disk_full(false);
    } else if (dice < 94) {
        work_ns_ = work_ns_ == 0 ? period_ns_ * 95 / 100 : 0;
        tell(work_ns_ != 0 ? "ticks get slow" : "ticks get fast");
    } else if (dice < 96) {
        fuse_ = random_.below(60);
        tell("a fuse is lit");
    } else if (dice < 98) {
        die(one_of(random_, {Death::crash, Death::power_cut}));
        bury();
        start();
    } else {
        fuse_ = random_.below(3) == 0 ? std::optional(random_.below(40)) : fuse_;
        stop();
        start();
    }
}

void Trial::disturb_visitor(Visitor& visitor) {
    testing::VirtualClient* client = visitor.client();
    const auto happens = [&](const std::string& what) {
        tell(fmt::format("player {} {}", visitor.player(), what));
    };
    const uint32_t dice = random_.below(8);
    if (client == nullptr || lpl_client_state(client->handle) == LPL_STATE_DISCONNECTED || dice == 0) {
        happens("arrives");
        visitor.arrive();
    } else if (client->frozen || dice == 1) {
        client->frozen = !client->frozen;
        happens(client->frozen ? "freezes" : "thaws");
    } else if (dice < 4) {
        happens("leaves");
        visitor.leave();
    } else if (dice == 4) {
        happens("is cut off");
        client->endpoint->set_conditions(NetworkConditions{.loss = 1});
    } else if (dice == 5) {
        happens("gets another port");
        LPL_CHECK(client->endpoint->rebind(testing::address("198.51.100.1:0")));
    } else {
        const NetworkConditions link = drawn_link(random_);
        happens("gets a link of " + link_text(link));
        client->endpoint->set_conditions(link);
    }
}

void Trial::disturb_network() {
    const NetworkConditions link =
        random_.below(10) == 0 ? NetworkConditions{.loss = 1} : drawn_link(random_);
    tell("the network has " + link_text(link));
    network_.network.set_conditions(link);
}

void Trial::operate() {
    std::vector<std::string> words;
    if (const uint32_t dice = random_.below(16); dice < 5) {
        const int z = random_.between(-20, 20);
        const int village_x = static_cast<int>(random_.below(TALLY_VILLAGES_ACROSS)) * TALLY_SPACING_M;
        words = {"spawn", fmt::format("{},2,{}", village_x + random_.between(-20, 20), z),
                 one_of(random_, {"static", "mass=5", "velocity=30,0,10"})};
    } else if (dice < 10) {
        // Not one of the first three, of which one would take another along.
        words = {"despawn", std::to_string(4 + random_.below(village_bodies() - 3))};
    } else if (dice < 12) {
        words = {"save"};
    } else if (dice == 12) {
        words = {"kick", std::to_string(1 + random_.below(visitors_.size()))};
    } else if (dice == 13) {
        words = daemon_->metric_values().draining ? std::vector<std::string>{"drain", "off"}
                                                  : std::vector<std::string>{"drain"};
    } else {
        words = daemon_->metric_values().paused ? std::vector<std::string>{"step", "3"}
                                                : std::vector<std::string>{"pause"};
    }
    const AdminAnswer answer = daemon_->ctl(words);
    const bool refused = answer && !*answer;
    tell(fmt::format("ctl {}{}", fmt::join(words, " "), refused ? " is refused" : ""));
    findings_.exercised["ctl " + words.front()] += refused ? 0 : 1;
}

void Trial::reload(bool valid) {
    const DrawnSettings wanted = settings_;
    if (!valid) {
        settings_.values["net.max_sessions"] = "0";
    }
    (void)write_settings();
    const Result<Report> outcome = daemon_->reload();
    settings_ = wanted;
    tell("reload: " + (outcome ? outcome->to_text(true) : outcome.error().message));
    findings_.expect(outcome.has_value() == valid, "a reload was {}", valid ? "refused" : "taken");
    ++findings_.exercised[valid ? "reloads" : "refused reloads"];
}

void Trial::set_disk_full(bool full) {
    if (std::exchange(disk_.full, full) != full) {
        tell(full ? "the disk fills" : "the disk is freed");
        note_disk_change();
    }
}

// Most last for seconds, so that any timeout on the wait for the disk would show.
void Trial::stall_disk() {
    const uint32_t seconds = one_of(random_, {1U, 3U, 5U});
    tell(fmt::format("the disk is stuck for {} s", seconds));
    disk_stuck_ = true;
    note_disk_change();
    for (uint32_t turns = seconds * venue_.tick_rate; turns != 0 && sound(); --turns) {
        if (random_.below(venue_.tick_rate) == 0) {
            disturb_visitor(*std::next(visitors_.begin(), random_.below(visitors_.size())));
        }
        turn();
    }
    if (!sound()) {
        return;
    }
    const uint64_t waited = seconds > 1 && daemon_->metric_values().server.unsaved_message_bytes != 0 ? 1 : 0;
    if (random_.below(2) == 0) {
        findings_.exercised["deaths while messages wait for a stuck disk"] += waited;
        die(one_of(random_, {Death::crash, Death::power_cut}));
        bury();
        start();
    } else {
        findings_.exercised["returns of a disk that messages wait for"] += waited;
        tell("the disk answers");
        disk_stuck_ = false;
        note_disk_change();
    }
}

void Trial::note_disk_change() {
    // It takes a sync to notice that the disk works, and another for the ticks that a rollback kept back.
    const Settings& settings = daemon_->loaded().settings;
    const uint64_t mending_ns =
        2 * (settings.storage.sync_ms * ns_per_ms + (settings.server.rollback.window_ticks + 4) * period_ns_);
    disk_trusted_ns_ = disk_.full || disk_stuck_ ? UINT64_MAX : network_.clock.now_ns() + mending_ns;
}

} // namespace lpl::test
