// What an operator writes: a settings file, an override from the command line, a scene file, and the list
// of bans.

#include "core/parsing/text_file.hpp"
#include "daemon/admin/bans.hpp"
#include "daemon/config/settings_reader.hpp"
#include "fuzz.hpp"
#include "scene/file/scene_file.hpp"
#include "support/plain_settings.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace lpl::fuzz {
namespace {

enum class Parser : uint8_t { settings, override_text, scene, bans, count };

Goal settings_read("settings accepted");
Goal bodies("bodies laid out");
Goal banned("bans read");

/// Gives its path.
std::string as_file(std::string_view text) {
    static const int file = memfd_create("settings", 0);
    FUZZ_REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, text.data(), text.size(), 0) == std::ssize(text));
    return "/proc/self/fd/" + std::to_string(file);
}

SettingsResult read_as_file(std::string_view text) {
    return read_settings({as_file(text)});
}

void check(const Result<BanList>& bans) {
    FUZZ_REQUIRE(bans || !bans.error().message.empty());
    for (const auto& [player, ban] : bans.value_or(BanList())) {
        FUZZ_REQUIRE((ban.until_text() == "forever") == (ban.until_unix_seconds == Ban::forever));
        ++banned.count;
    }
}

void check(const SettingsResult& loaded) {
    if (!loaded) {
        FUZZ_REQUIRE(!loaded.error().empty());
        return;
    }
    const std::string printed = to_toml(*loaded);
    const SettingsResult again = read_as_file(printed);
    FUZZ_REQUIRE(again && to_toml(*again) == printed);
    ++settings_read.count;
}

void read_scene(std::string_view bytes) {
    SimulationSettings settings = test::plain_settings();
    // A line can ask for millions of bodies, and a run should take milliseconds.
    settings.world.max_entities = 300;
    using Form = ComponentSpec::Field::Form;
    settings.game.components = {{"mark", {}},
                                {"flag",
                                 {},
                                 {{"team", {}, Form::integer, 0, 9, 0},
                                  {"reach", {}, Form::number, 0, 0, 0},
                                  {"home", {}, Form::body_name, 0, 0, 0}}}};
    if (const Result<std::string> text = decode_text(bytes, "scene")) {
        const SceneResult scene = parse_scene(*text, "scene", settings);
        FUZZ_REQUIRE(scene ? scene->bodies.size() <= settings.world.max_entities : !scene.error().empty());
        bodies.count += scene ? scene->bodies.size() : 0;
    }
}

/// One seed for each table of a file that the project ships, without its comments.
void add_tables(std::vector<Bytes>& all, const char* path, const Script& start) {
    const Result<std::string> text = read_text_file(path, size_t{1} << 20);
    FUZZ_REQUIRE(text.has_value());
    Script seed;
    for (std::string_view rest = *text; !rest.empty();) {
        const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
        rest.remove_prefix(line.size());
        if (line.starts_with('[')) {
            seed = start;
            all.emplace_back();
        }
        if (!seed.bytes.empty() && !line.starts_with('#')) {
            all.back() = seed.text(line).bytes;
        }
    }
}

} // namespace

void run(Reader input) {
    const auto parser = static_cast<Parser>(input.get<uint8_t>() % static_cast<uint8_t>(Parser::count));
    const Bytes bytes = input.rest();
    const std::string text(bytes.begin(), bytes.end());
    if (parser == Parser::scene) {
        read_scene(text);
    } else if (parser == Parser::bans) {
        check(read_bans(as_file(text)));
    } else if (parser == Parser::settings) {
        check(read_as_file(text));
    } else {
        // An argument ends at its first zero.
        check(read_settings({std::nullopt, {text.substr(0, text.find('\0'))}}));
    }
}

std::vector<Bytes> seeds() {
    std::vector<Bytes> all;
    for (const Setting& row : setting_table()) {
        all.push_back(
            Script().put(Parser::override_text).text(row.key).text("=").text(row.default_toml).bytes);
    }
    all.push_back(Script()
                      .put(Parser::bans)
                      .text("[[ban]]\nplayer = \"7\"\nuntil = 1900000000\nreason = \"x\"\n")
                      .bytes);
    all.push_back(Script()
                      .put(Parser::scene)
                      .text("format = 1\n[[box]]\nname = \"a\"\nbase = [9, 0, 0]\ncomponents = { mark = {}, "
                            "flag = { team = 1, reach = 0.5, home = \"a\" } }\n")
                      .bytes);
    add_tables(all, LPL_CONFIG_FOLDER "/lplserverd.toml", Script().put(Parser::settings));
    add_tables(all, LPL_CONFIG_FOLDER "/hill_town.toml", Script().put(Parser::scene).text("format = 2\n"));
    return all;
}

} // namespace lpl::fuzz
