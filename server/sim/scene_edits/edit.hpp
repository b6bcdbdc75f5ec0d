#pragma once

#include "sim/frame.hpp"
#include "sim/scene_edits/fixtures.hpp"

namespace lpl {

/// What the scene last said of a fixture: enough to know it again, and to tell what an edit has changed.
struct FixtureRecord {
    /// The lowest bits of `place` are of the height alone.
    static constexpr int height_bits = 24;

    EntityId id = EntityId::none;
    /// These three are hashes. That of no name is 0, and the place of a child is its parent and offset.
    uint64_t name = 0;
    uint64_t place = 0;
    uint32_t shape = 0;
    uint32_t traits = 0;
    uint32_t layers = 0;
    int32_t health = 0;

    [[nodiscard]] static FixtureRecord of(const SceneFixture& fixture);
    friend bool operator==(const FixtureRecord&, const FixtureRecord&) = default;
};

/// What the scene last gave a fixture in one column, where that is not the column's initial value.
struct ValueRecord {
    EntityId id = EntityId::none;
    /// A hash of the column's storage key. Where the value is an entity, `value` is a hash of that entity's
    /// name.
    uint64_t column = 0;
    int64_t value = 0;

    [[nodiscard]] static ValueRecord of(EntityId id, const FixtureValue& value);
    /// Appends the records that the fixture needs.
    static void list(const SceneFixture& fixture, std::vector<ValueRecord>& records);
    friend bool operator==(const ValueRecord&, const ValueRecord&) = default;
};

/// The addition, change or removal of one fixture.
struct FixtureChange {
    enum class Action : uint8_t { add, change, remove };
    /// What a change sets. The rest stays as the game has left it.
    static constexpr uint8_t name = 1, place = 2, shape = 4, traits = 8, layers = 16, health = 32;

    Action action = Action::remove;
    uint8_t aspects = 0;
    /// With the id that it has in the world, and only the values that change.
    SceneFixture fixture{};
    /// Like a value, the health changes only if it is still what the scene gave.
    int32_t former_health = 0;

    [[nodiscard]] bool sets(uint8_t aspect) const { return (aspects & aspect) != 0; }
};

/// A frame's event: the world follows an edit of its scene.
struct SceneEdit {
    std::vector<FixtureChange> changes;
    /// These two replace the ledger's records for the same ids.
    std::vector<FixtureRecord> records;
    std::vector<ValueRecord> values;
    std::optional<std::vector<SpawnArea>> spawn_areas;
    std::vector<AnchorChange> anchors;

    /// How many entities it adds.
    [[nodiscard]] uint32_t additions() const;
    void write(ByteWriter& out) const;
    [[nodiscard]] static SceneEdit read(ByteReader& in);
};

/// A world's record of its scene, and the changes that it has yet to make.
class SceneLedger {
public:
    SceneLedger() = default;
    SceneLedger(const Scene& scene, const SimulationSettings& settings);

    /// False for a world of release 0.1, until its first edit.
    [[nodiscard]] bool is_known() const { return is_known_; }
    /// Both are in the order of their ids.
    [[nodiscard]] std::span<const FixtureRecord> records() const { return records_; }
    [[nodiscard]] std::span<const ValueRecord> values() const { return values_; }
    /// Added fixtures get the ids of tick 0 from the top down, and those from this one up have been given.
    [[nodiscard]] EntityId first_added() const { return first_added_; }
    /// The tick of the latest edit, or of the latest pending change that was made.
    [[nodiscard]] Tick edit_tick() const { return edit_tick_; }
    /// The changes that wait for a page or for room in the world, in order.
    [[nodiscard]] std::span<const FixtureChange> pending() const { return pending_; }
    [[nodiscard]] bool waits_for_room() const { return waits_for_room_; }

    void take(const SceneEdit& edit, Tick tick);
    /// Replaces pending() with what is left after some changes have been made.
    void keep_pending(std::vector<FixtureChange> changes, Tick tick);

    void save(ByteWriter& out) const;
    void restore(ByteReader& in);
    /// It is 0 for a scene that has never had a fixture or an edit.
    [[nodiscard]] uint64_t hash() const { return records_hash_ + pending_hash_; }
    [[nodiscard]] size_t memory_bytes() const;

private:
    void hash_records();
    void hash_pending();

    bool is_known_ = true;
    std::vector<FixtureRecord> records_;
    std::vector<ValueRecord> values_;
    EntityId first_added_ = World::id_for(1, 0);
    Tick edit_tick_ = 0;
    std::vector<FixtureChange> pending_;
    bool waits_for_room_ = false;
    uint64_t records_hash_ = 0;
    uint64_t pending_hash_ = 0;
};

} // namespace lpl
