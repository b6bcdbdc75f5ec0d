// The game's components, which a table gives to its bodies.

#include "scene/file/plan.hpp"

#include "core/parsing/spelling.hpp"
#include "text/unicode.hpp"

#include <algorithm>

namespace lpl::scene_file {
namespace {

class ComponentAssigner {
public:
    ComponentAssigner(Scene& scene, Faults& faults) : scene_(scene), faults_(faults) {}

    void give(const Entry& entry, const ComponentSpec& spec, const TomlValue& table) {
        Fields fields(table, fmt::format("the component '{}'", spec.name), faults_);
        scene_.values.push_back({entry.first, entry.count, spec.presence, 1});
        for (const ComponentSpec::Field& field : spec.fields) {
            if (field.form == ComponentSpec::Field::Form::text) {
                scene_.values.push_back({entry.first, entry.count, field.place, 0, read_text(fields, field)});
                continue;
            }
            scene_.values.push_back(
                {entry.first, entry.count, field.place, read(fields, field).value_or(field.initial)});
        }
        fields.finish();
    }

private:
    static std::string read_text(Fields& fields, const ComponentSpec::Field& field) {
        const std::string_view text = fields.text(field.name).value_or("");
        if (std::ssize(text) > field.most || find_invalid_utf8(text)) {
            fields.refuse(field.name, fmt::format("must be at most {} bytes of UTF-8", field.most));
            return {};
        }
        return std::string(text);
    }

    std::optional<int64_t> read(Fields& fields, const ComponentSpec::Field& field) {
        using Form = ComponentSpec::Field::Form;
        if (field.form == Form::integer) {
            return fields.integer(field.name, field.least, field.most);
        }
        if (field.form == Form::number) {
            return fields.number(field.name, {-32'767, 32'767});
        }
        if (field.form == Form::body_name) {
            const Label name = read_name(fields, field.name);
            return name.text.empty() ? std::nullopt : id_named(name);
        }
        if (fields.has(field.name)) {
            fields.refuse(field.name, field.form == Form::bytes
                                          ? "holds bytes, which only the game can set"
                                          : "is a rotation, which only the game can set");
        }
        return std::nullopt;
    }

    std::optional<int64_t> id_named(const Label& name) {
        if (ids_.empty()) {
            for (const auto& [id, given] : scene_.names) {
                ids_.emplace(given.text(), id);
            }
        }
        const auto found = ids_.find(name.text);
        if (found == ids_.end()) {
            faults_.add(name.line, "no body is named '{}'", name.text);
            return std::nullopt;
        }
        return static_cast<int64_t>(found->second);
    }

    Scene& scene_;
    Faults& faults_;
    std::map<std::string_view, EntityId> ids_;
};

} // namespace

void give_components(const Plan& plan, std::span<const ComponentSpec> specs, Scene& scene, Faults& faults) {
    ComponentAssigner assigner(scene, faults);
    for (const Entry& entry : plan.entries) {
        if (entry.components == nullptr || entry.components->children.empty()) {
            continue;
        }
        if (specs.empty()) {
            faults.add(entry.components->line,
                       "no plugin has a component, so none has '{}' (add the game to plugins.load)",
                       printable(entry.components->children.front().key));
            continue;
        }
        Fields given(*entry.components, "'components'", faults);
        for (const ComponentSpec& spec : specs) {
            if (const TomlValue* table = given.table(spec.name)) {
                assigner.give(entry, spec, *table);
            }
        }
        given.finish();
    }
}

} // namespace lpl::scene_file
