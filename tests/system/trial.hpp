#pragma once

#include "store/simulated_disk.hpp"
#include "support/scratch_folder.hpp"
#include "system/census.hpp"
#include "system/drawn_settings.hpp"
#include "system/flooder.hpp"
#include "system/simulated_daemon.hpp"
#include "system/visitor.hpp"

namespace lpl::test {

/// One world's life under a seed: spells of trouble, each followed by a calm one in which all must come
/// right. Only one can exist at a time.
///
/// No expression draws twice outside braces, since compilers would order the draws differently.
class Trial {
public:
    explicit Trial(uint64_t seed);
    Trial(const Trial&) = delete;
    ~Trial();

    /// It ends at the first fault.
    [[nodiscard]] Findings run();

private:
    enum class Death : uint8_t { crash, power_cut };

    /// What a daemon had promised when it ended.
    struct Ending {
        /// The world must go on from a tick in this range.
        Tick least = 0;
        Tick most = 0;
    };

    struct OpenedCopy {
        Tick tick = 0;
        uint64_t hash = 0;
    };

    // trial.cpp: time, and the calm spells.
    [[nodiscard]] bool sound() const { return findings_.faults.empty(); }
    void tell(const std::string& event);
    void turn();
    void update_visitors();
    void note_tick();
    void check_pen();
    void make_trouble(uint32_t seconds);
    void calm_down();
    [[nodiscard]] std::optional<std::string> unrest(Visitor& visitor, bool& has_converged);
    void count_entities();

    // trial_events.cpp: what befalls a running daemon.
    void cause_event();
    void disturb_visitor(Visitor& visitor);
    void disturb_network();
    void operate();
    void reload(bool valid);
    void set_disk_full(bool full);
    /// For some seconds, which it runs. They end in a death, or with the disk's return.
    void stall_disk();
    void note_disk_change();

    // trial_players.cpp: what befalls offline players.
    void stall_fetches();
    void damage_player_record();
    void mend_player_records();
    /// Behind the daemon's back, and whatever ails the disk.
    void tamper_with_store(FunctionRef<Result<>(Store&)> change);

    // trial_restarts.cpp: ends and starts.
    [[nodiscard]] std::string world_folder() const;
    [[nodiscard]] SettingsSource write_settings() const;
    void start();
    [[nodiscard]] Result<> try_start();
    void check_recovery();
    void stop();
    void die(Death death);
    [[nodiscard]] bool disk_works() const { return history_.back().made_ns >= disk_trusted_ns_; }
    [[nodiscard]] Tick oldest_tick_allowed() const;
    void bury();
    /// Of the whole store, or of its last tick alone. Gives that tick's hash.
    std::optional<uint64_t> verify_replay(bool whole);

    // trial_damage.cpp: what befalls a copy of the world.
    /// It replaces the last copy, and gives the folder.
    [[nodiscard]] std::string copy_world() const;
    [[nodiscard]] Result<OpenedCopy> open_copy(const DrawnSettings& drawn, bool accept_loss);
    void damage_a_copy(Random& chance);
    void crash_and_change_build();

    Findings findings_;
    Random random_;
    DrawnSettings settings_;
    ScratchFolder scratch_;
    SimulatedDisk disk_;
    testing::VirtualNetwork network_;
    Visitor::Venue venue_;
    std::list<Visitor> visitors_;
    Flooder flooder_{venue_};
    std::optional<Log> log_;
    std::unique_ptr<SimulatedDaemon> daemon_;

    /// By tick, as each was last made.
    std::vector<NotedTick> history_;
    uint64_t period_ns_ = 0;
    /// What a tick's work takes.
    uint64_t work_ns_ = 0;
    /// The loss window holds from then on.
    uint64_t disk_trusted_ns_ = 0;
    bool disk_stuck_ = false;

    /// Each with its sound blob.
    std::map<RecordId, Bytes> damaged_records_;

    /// A death moves the world to a new folder, with what the disk had at that moment.
    uint32_t deaths_ = 0;
    /// The daemon dies before this many more writes and syncs.
    std::optional<uint32_t> fuse_;
    /// It may still be in the call in which it died, but nobody hears from it.
    bool dead_ = false;
    bool serving_ = false;
    Ending ending_;
    bool tiers_toggled_ = false;
    /// Where other rules are about to give the last tick another hash, the one under its own.
    std::optional<uint64_t> hash_before_toggle_;
    /// The tick at which tiers were turned on or off, and its hash under the rules before.
    struct Toggle {
        Tick tick;
        uint64_t stored_hash;
    };
    std::optional<Toggle> toggle_;
};

} // namespace lpl::test
