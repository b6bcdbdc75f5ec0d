#include "sim/scene_edits/diff.hpp"

#include "core/check.hpp"
#include "core/parsing/spelling.hpp"
#include "sim/simulation.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

namespace lpl {
namespace {

constexpr size_t max_listed_changes = 32;

/// Pairs the offered fixtures with the recorded ones, by ever weaker likeness, and lists what differs.
class SceneDiffer {
public:
    SceneDiffer(const SceneOffer& offer, const Simulation& simulation)
        : offer_(offer), simulation_(simulation), ledger_(simulation.scene_ledger()),
          uses_inventory_(!ledger_.is_known()), before_(ledger_.records().begin(), ledger_.records().end()),
          match_(offer.fixtures.size(), unmatched) {
        if (uses_inventory_ && offer.inventory) {
            std::ranges::transform(offer.inventory->fixtures, std::back_inserter(before_), FixtureRecord::of);
            std::ranges::sort(before_, {}, &FixtureRecord::id);
            survivors_ = offer.inventory->ids;
            std::ranges::sort(survivors_);
        }
        std::ranges::transform(offer.fixtures, std::back_inserter(now_), FixtureRecord::of);
        is_kept_.resize(before_.size());
    }

    SceneDiff run() {
        // Ids follow the order of the file, so one new line would shift them all.
        match([](const FixtureRecord& each) { return each.name; });
        match([](const FixtureRecord& each) {
            return mix64(mix64(mix64(each.place) + each.shape) + (uint64_t{each.traits} << 32 | each.layers));
        });
        match([](const FixtureRecord& each) { return each.place; });
        // What stands on a surface rises and sinks with an edit of the level.
        match([](const FixtureRecord& each) { return each.place >> FixtureRecord::height_bits; });
        if (uses_inventory_) {
            match([](const FixtureRecord& each) { return std::to_underlying(each.id); });
        }
        // The matching is one to one.
        LPL_ASSERT(std::count(is_kept_.begin(), is_kept_.end(), true) ==
                   std::ssize(match_) - std::count(match_.begin(), match_.end(), unmatched));
        list_removals();
        give_ids();
        for (size_t index = 0; index < now_.size(); ++index) {
            compare(index);
        }
        compare_spawn_areas();
        compare_anchors();
        if (!edit_.changes.empty()) {
            const auto count = [&](Action action) {
                return std::ranges::count(edit_.changes, action, &FixtureChange::action);
            };
            notes_.insert(
                notes_.begin(),
                fmt::format("the scene has been edited: of its static boxes and triggers, {} added, "
                            "{} changed and {} removed",
                            count(Action::add), count(Action::change), count(Action::remove)));
        }
        if (notes_.empty() && edit_.records.empty() && !uses_inventory_) {
            return {};
        }
        return {std::make_shared<const SceneEdit>(std::move(edit_)), std::move(notes_)};
    }

private:
    using Action = FixtureChange::Action;
    static constexpr size_t unmatched = SIZE_MAX;

    /// Pairs, in order, the unmatched fixtures that are of one kind and have the same key. A key of 0 matches
    /// nothing.
    template <class KeyOf>
    void match(KeyOf key_of) {
        using Keyed = std::vector<std::pair<uint64_t, size_t>>;
        const auto list = [&](const std::vector<FixtureRecord>& records, auto is_alone) {
            Keyed keyed;
            for (size_t index = 0; index < records.size(); ++index) {
                if (const uint64_t key = is_alone(index) ? key_of(records[index]) : 0; key != 0) {
                    keyed.emplace_back(mix64(key) + (records[index].traits & SceneFixture::kind_traits),
                                       index);
                }
            }
            std::ranges::sort(keyed);
            return keyed;
        };
        const Keyed earlier = list(before_, [&](size_t index) { return !is_kept_[index]; });
        auto next = earlier.begin();
        for (const auto& [key, index] : list(now_, [&](size_t each) { return match_[each] == unmatched; })) {
            while (next != earlier.end() && next->first < key) {
                ++next;
            }
            if (next != earlier.end() && next->first == key) {
                match_[index] = next->second;
                is_kept_[next->second] = true;
                ++next;
            }
        }
    }

    void list_removals() {
        for (size_t index = 0; index < before_.size(); ++index) {
            // An inventory cannot tell the scene's kinematic fixtures from its platforms.
            if (!is_kept_[index] && (!uses_inventory_ || (before_[index].traits & trait::fixed) != 0)) {
                FixtureChange change;
                change.fixture.id = before_[index].id;
                change.fixture.traits = before_[index].traits;
                add_change(std::move(change));
            }
        }
    }

    void give_ids() {
        bool ids_agree = uses_inventory_ && !survivors_.empty();
        for (size_t index = 0; index < now_.size(); ++index) {
            ids_agree &= match_[index] == unmatched || before_[match_[index]].id == now_[index].id;
        }
        is_added_.resize(now_.size());
        for (size_t index = 0; index < now_.size(); ++index) {
            // A gap in the ids of an old world is a body that its game or its operator has removed.
            const EntityId id = now_[index].id;
            const bool is_gap =
                ids_agree && id < survivors_.back() && !std::ranges::binary_search(survivors_, id);
            is_added_[index] = match_[index] == unmatched && !is_gap;
        }
        uint64_t next = std::to_underlying(ledger_.first_added()) -
                        static_cast<uint64_t>(std::count(is_added_.begin(), is_added_.end(), true));
        for (size_t index = 0; index < now_.size(); ++index) {
            const std::string& name = offer_.fixtures[index].name;
            if (is_added_[index]) {
                now_[index].id = EntityId{next++};
                added_names_.insert(name);
            } else if (match_[index] != unmatched) {
                now_[index].id = before_[match_[index]].id;
            }
            if (!name.empty()) {
                ids_[name] = now_[index].id;
            }
        }
    }

    [[nodiscard]] uint8_t changed_aspects(size_t index) const {
        const FixtureRecord& now = now_[index];
        const FixtureRecord& before = before_[match_[index]];
        const std::string& parent = offer_.fixtures[index].parent;
        const auto bit = [](bool differs, uint8_t aspect) { return differs ? aspect : uint8_t{0}; };
        // An inventory shows what the game has made of a body. Names, health and the places of kinematic
        // bodies are mostly the game's doing.
        const bool has_moved =
            now.place != before.place && (!uses_inventory_ || (now.traits & trait::fixed) != 0);
        return static_cast<uint8_t>(
            bit(now.name != before.name && (!uses_inventory_ || now.name != 0), FixtureChange::name) |
            bit(has_moved || (!parent.empty() && added_names_.contains(parent)), FixtureChange::place) |
            bit(now.shape != before.shape, FixtureChange::shape) |
            bit(now.traits != before.traits, FixtureChange::traits) |
            bit(now.layers != before.layers, FixtureChange::layers) |
            bit(now.health != before.health && !uses_inventory_, FixtureChange::health));
    }

    /// The fixture's values that differ from the recorded ones, and all values of a component that is new.
    [[nodiscard]] std::vector<FixtureValue> changed_values(const SceneFixture& fixture,
                                                           std::span<const ValueRecord> recorded) const {
        std::vector<FixtureValue> changed;
        bool is_new = false;
        for (FixtureValue value : fixture.values) {
            const ValueRecord now = ValueRecord::of(fixture.id, value);
            if (const auto before = std::ranges::find(recorded, now.column, &ValueRecord::column);
                before != recorded.end()) {
                value.former = before->value;
            }
            is_new = value.is_component ? now.value != value.former : is_new;
            if (!is_new && now.value == value.former) {
                continue;
            }
            // A node of a mesh finds only what is near by its name.
            if (const auto target = ids_.find(value.target); value.is_entity && target != ids_.end()) {
                value.value = static_cast<int64_t>(target->second);
                value.target.clear();
            }
            changed.push_back(std::move(value));
        }
        return changed;
    }

    void compare(size_t index) {
        FixtureChange change{.fixture = offer_.fixtures[index]};
        SceneFixture& fixture = change.fixture;
        fixture.id = now_[index].id;
        std::vector<ValueRecord> values;
        ValueRecord::list(fixture, values);
        const auto range = std::ranges::equal_range(ledger_.values(), fixture.id, {}, &ValueRecord::id);
        const std::span<const ValueRecord> recorded(range.begin(), range.end());
        const bool is_matched = match_[index] != unmatched;
        if (!is_matched || uses_inventory_ || now_[index] != before_[match_[index]] ||
            !std::ranges::is_permutation(values, recorded)) {
            edit_.records.push_back(now_[index]);
            edit_.values.insert(edit_.values.end(), values.begin(), values.end());
        }
        if (is_added_[index]) {
            change.action = Action::add;
            change.aspects = FixtureChange::name | FixtureChange::place;
            fixture.values = changed_values(fixture, {});
            add_change(std::move(change));
        } else if (is_matched) {
            change.action = Action::change;
            change.aspects = changed_aspects(index);
            change.former_health = before_[match_[index]].health;
            fixture.values =
                uses_inventory_ ? std::vector<FixtureValue>() : changed_values(fixture, recorded);
            if (change.aspects != 0 || !fixture.values.empty()) {
                add_change(std::move(change));
            }
        }
    }

    void add_change(FixtureChange change) {
        if (edit_.changes.size() < max_listed_changes) {
            notes_.push_back(note_for(change));
        } else if (edit_.changes.size() == max_listed_changes) {
            notes_.emplace_back("the scene's other changes of bodies are not listed");
        }
        edit_.changes.push_back(std::move(change));
    }

    static std::string note_for(const FixtureChange& change) {
        const SceneFixture& fixture = change.fixture;
        const std::string body =
            fmt::format("the {} {}{}", (fixture.traits & trait::trigger) != 0 ? "trigger" : "static box",
                        std::to_underlying(fixture.id),
                        fixture.name.empty() ? "" : fmt::format(" '{}'", printable(fixture.name)));
        if (change.action == Action::remove) {
            return "the scene removes " + body;
        }
        if (change.action == Action::add) {
            return fmt::format("the scene adds {} at {:.2f}, {:.2f}, {:.2f}", body,
                               to_double(fixture.position.x), to_double(fixture.position.y),
                               to_double(fixture.position.z));
        }
        std::vector<std::string_view> aspects;
        uint8_t aspect = 1;
        for (const char* word : {"name", "place", "shape", "flags or material", "layers", "health"}) {
            if (change.sets(aspect)) {
                aspects.emplace_back(word);
            }
            aspect = static_cast<uint8_t>(aspect << 1);
        }
        if (!fixture.values.empty()) {
            aspects.emplace_back("components");
        }
        return fmt::format("the scene changes {}: {}", body, fmt::join(aspects, ", "));
    }

    void compare_spawn_areas() {
        const std::span<const SpawnArea> before = simulation_.players().spawn_areas();
        if (!std::ranges::equal(before, offer_.spawn_areas, [](const SpawnArea& a, const SpawnArea& b) {
                return a.centre == b.centre && a.half_width == b.half_width && a.half_depth == b.half_depth;
            })) {
            edit_.spawn_areas = offer_.spawn_areas;
            notes_.push_back(fmt::format("the scene changes the spawn areas: {} in place of {}",
                                         offer_.spawn_areas.size(), before.size()));
        }
    }

    // Compares with the scene's earlier anchors and not with the world's, so that an operator's anchors stay.
    void compare_anchors() {
        const std::span<const Anchor> before = simulation_.state().scene_anchors;
        for (const Anchor& anchor : before) {
            if (std::ranges::find(offer_.anchors, anchor.name, &Anchor::name) == offer_.anchors.end()) {
                edit_.anchors.push_back({anchor.name, std::nullopt});
                notes_.push_back(fmt::format("the scene removes the anchor '{}'", printable(anchor.name)));
            }
        }
        for (const Anchor& anchor : offer_.anchors) {
            const auto earlier = std::ranges::find(before, anchor.name, &Anchor::name);
            if (earlier == before.end() || earlier->position != anchor.position) {
                edit_.anchors.push_back({anchor.name, anchor.position});
                notes_.push_back(fmt::format("the scene {} the anchor '{}'",
                                             earlier == before.end() ? "adds" : "moves",
                                             printable(anchor.name)));
            }
        }
    }

    const SceneOffer& offer_;
    const Simulation& simulation_;
    const SceneLedger& ledger_;
    bool uses_inventory_;
    std::vector<FixtureRecord> before_;
    /// For each of the offer's fixtures: its place in `before_`, its record, and whether it is new.
    std::vector<size_t> match_;
    std::vector<FixtureRecord> now_;
    std::vector<bool> is_added_;
    /// For each of `before_`, whether an offered fixture has been matched with it.
    std::vector<bool> is_kept_;
    std::vector<EntityId> survivors_;
    std::map<std::string, EntityId> ids_;
    std::set<std::string> added_names_;
    SceneEdit edit_;
    std::vector<std::string> notes_;
};

} // namespace

SceneDiff diff_scene(const SceneOffer& offer, const Simulation& simulation) {
    return simulation.scene_ledger().is_known() || offer.inventory ? SceneDiffer(offer, simulation).run()
                                                                   : SceneDiff();
}

} // namespace lpl
