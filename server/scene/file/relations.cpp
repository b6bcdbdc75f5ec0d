// Names and parents. They are tried on the world's own Relations, so what passes here also loads.

#include "scene/file/plan.hpp"

#include "core/parsing/spelling.hpp"

#include <cstdlib>
#include <map>

namespace lpl::scene_file {
namespace {

constexpr int64_t max_offset = metres(16'000);

class RelationBuilder {
public:
    RelationBuilder(Scene& scene, Faults& faults) : scene_(scene), faults_(faults) {}

    void name(const Entry& entry) {
        const auto [text, line] = entry.name;
        if (const auto [first, fresh] = entries_.emplace(text, &entry); !fresh) {
            faults_.add(line, "the name '{}' is given on line {} too (rename one)", text,
                        first->second->name.line);
            return;
        }
        names_.push_back(text);
        for (uint32_t index = 0; index < entry.count; ++index) {
            const std::string full =
                entry.generator ? fmt::format("{}.{}", text, index + 1) : std::string(text);
            const EntityId id = scene_.bodies[entry.first + index].id;
            const std::optional<Name> name = Name::from(full);
            if (!name) {
                faults_.add(line, "the name '{}' is longer than {} bytes (shorten it)", full,
                            Name::max_bytes);
                return;
            }
            if (!relations_.rename(id, *name)) {
                faults_.add(line, "the name '{}' is taken, since a generator numbers its bodies (rename one)",
                            full);
                return;
            }
            scene_.names.emplace_back(id, *name);
        }
    }

    void attach(const Entry& entry) {
        const auto [text, line] = entry.parent;
        const EntityId parent = relations_.named(text);
        if (parent == EntityId::none) {
            refuse_unknown(entry.parent);
            return;
        }
        const WideVec3 origin =
            scene_.bodies[static_cast<uint64_t>(parent) - static_cast<uint64_t>(World::id_for(0, 0))]
                .body.position;
        for (const auto& [child, body] : std::span(scene_.bodies).subspan(entry.first, entry.count)) {
            const WideVec3 way = body.position - origin;
            if (relations_.root_of(parent) == child) {
                faults_.add(line, "the parent '{}' closes a cycle (remove a 'parent' from it)", text);
                return;
            }
            if (!relations_.can_attach(child, parent)) {
                faults_.add(line, "the parent '{}' makes a chain of more than {} links (attach it higher up)",
                            text, Relations::max_depth);
                return;
            }
            if (std::max({std::abs(way.x), std::abs(way.y), std::abs(way.z)}) > max_offset) {
                faults_.add(line,
                            "the parent '{}' is more than 16,000 m away (a child's place is in world "
                            "coordinates too)",
                            text);
                return;
            }
            const Attachment attachment{parent, narrow(way)};
            relations_.attach(child, attachment);
            scene_.attachments.emplace_back(child, attachment);
        }
    }

private:
    [[nodiscard]] const Entry* entry_named(std::string_view text) const {
        const auto found = entries_.find(text);
        return found == entries_.end() ? nullptr : found->second;
    }

    void refuse_unknown(const Label& parent) {
        const auto [text, line] = parent;
        const Entry* meant = entry_named(text);
        meant = meant != nullptr ? meant : entry_named(text.substr(0, text.rfind('.')));
        if (meant != nullptr && !meant->sound) {
            // It made no bodies, and its own fault has been reported.
            return;
        }
        if (meant != nullptr && meant->generator) {
            faults_.add(line, "no body is named '{0}' (those of line {1} are '{2}.1' to '{2}.{3}')", text,
                        meant->line, meant->name.text, meant->count);
        } else if (names_.empty() || faults_.full()) {
            faults_.add(line, "no body is named '{}' (give the parent a 'name')", text);
        } else {
            faults_.add(line, "no body is named '{}' (did you mean '{}'?)", text, nearest_name(text, names_));
        }
    }

    Scene& scene_;
    Faults& faults_;
    Relations relations_;
    std::map<std::string_view, const Entry*> entries_;
    std::vector<std::string_view> names_;
};

} // namespace

void relate(const Plan& plan, Scene& scene, Faults& faults) {
    RelationBuilder relation_builder(scene, faults);
    for (const Entry& entry : plan.entries) {
        if (!entry.name.text.empty()) {
            relation_builder.name(entry);
        }
    }
    for (const Entry& entry : plan.entries) {
        if (!entry.parent.text.empty()) {
            relation_builder.attach(entry);
        }
    }
}

} // namespace lpl::scene_file
