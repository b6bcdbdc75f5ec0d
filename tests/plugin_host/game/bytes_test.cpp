#include "plugin_host/adapter/scene_extractor.hpp"
#include "plugin_host/script.hpp"
#include "sim/state/ring.hpp"
#include "support/mischief.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::test;

namespace {

/// A game whose component "bag" has a field of each type, and which has a table of bytes.
struct BagGame {
    BagGame() {
        script.setup = [this] {
            bag = script.component("bag");
            name = add("name", LPL_TYPE_TEXT, name_bytes, 0);
            data = add("data", LPL_TYPE_BYTES, 0, 0);
            slots = add("slots", LPL_TYPE_ARRAY, 400, 4);
            const lpl_table_def def{sizeof def, LPL_GROUP_ONLY, "notes", 300};
            notes = host->add_table_with(script.self, &def);
            if (each_row) {
                script.system({.name = "rows", .reads = "bag"}, [this](const lpl_batch* batch) {
                    for (uint32_t row = 0; row < batch->count; ++row) {
                        each_row(lpl_row(batch, row));
                    }
                });
            }
        };
    }

    lpl_field_id add(const char* called, lpl_type type, uint32_t max_bytes, uint32_t element_bytes) const {
        const lpl_field_def def{sizeof def, type, called, LPL_SERVER_ONLY, 0, 0, max_bytes, element_bytes};
        return host->add_field(script.self, bag, &def);
    }

    Script script;
    std::function<void(lpl_actor)> each_row;
    uint32_t name_bytes = 8;
    lpl_component_id bag{};
    lpl_field_id name{}, data{}, slots{};
    lpl_table_id notes{};
};

std::string seen_by(lpl_actor me, uint64_t entity, lpl_field_id field) {
    const void* bytes = nullptr;
    size_t count = 0;
    host->get_bytes(me, entity, field, &bytes, &count);
    return {static_cast<const char*>(bytes), count};
}

std::string stored_in(Play& play, uint64_t entity, std::string_view field) {
    const World& world = play.stage->world();
    const ByteView bytes = world.find(EntityId{entity}).blob(world.schema().find(field)->place);
    return {bytes.begin(), bytes.end()};
}

Scene row_of_boxes(int count) {
    Scene scene;
    for (int index = 0; index < count; ++index) {
        scene.add(box(point(100.0 * index, 0.5, 0)));
    }
    return scene;
}

constexpr auto first_box = static_cast<uint64_t>(World::id_for(0, 0));

} // namespace

TEST_CASE("a handler reads back the bytes that it writes, and a value that does not fit changes nothing") {
    const bool check = GENERATE(false, true);
    BagGame game;
    game.script.start = [&](lpl_actor me) {
        CHECK(host->set_bytes(me, first_box, game.name, "Ada", 3) == LPL_ERROR_NOT_FOUND);
        host->give(me, first_box, game.bag);
        CHECK(seen_by(me, first_box, game.name).empty());
        CHECK(host->set_bytes(me, first_box, game.name, "Ada", 3) == LPL_OK);
        const void* old = nullptr;
        size_t count = 0;
        host->get_bytes(me, first_box, game.name, &old, &count);
        CHECK(host->set_bytes(me, first_box, game.name, "Bo", 2) == LPL_OK);
        CHECK(std::string(static_cast<const char*>(old)) == "Ada");

        CHECK(host->set_bytes(me, first_box, game.name, "123456789", 9) == LPL_ERROR_TOO_LARGE);
        CHECK(host->set_bytes(me, first_box, game.name, "\xc3", 1) == LPL_ERROR_ARGUMENT);
        CHECK(host->set_bytes(me, first_box, game.name, nullptr, 1) == LPL_ERROR_ARGUMENT);
        CHECK(host->set_bytes(me, first_box, game.slots, "abc", 3) == LPL_ERROR_ARGUMENT);
        CHECK(host->set_elements(me, first_box, game.slots, 100, "abcd", 1) == LPL_ERROR_TOO_LARGE);
        CHECK(host->set_elements(me, first_box, game.slots, UINT32_MAX, "abcd", 1) == LPL_ERROR_TOO_LARGE);
        CHECK(host->set_elements(me, first_box, game.name, 0, "a", 1) == LPL_ERROR_ACCESS);
        int64_t number = 0;
        CHECK(host->get(me, first_box, game.name, &number) == LPL_ERROR_ACCESS);
        CHECK(host->set(me, first_box, game.name, 1) == LPL_ERROR_ACCESS);
        CHECK(host->add(me, first_box, game.name, 1) == LPL_ERROR_ACCESS);
        CHECK(seen_by(me, first_box, game.name) == "Bo");

        CHECK(host->set_elements(me, first_box, game.slots, 1, "abcd", 1) == LPL_OK);
        CHECK(seen_by(me, first_box, game.slots) == std::string("\0\0\0\0abcd", 8));

        CHECK(host->lookup_bytes(me, game.notes, 4, &old, &count) == LPL_ERROR_NOT_FOUND);
        CHECK(host->update_bytes(me, game.notes, 4, "note", 4) == LPL_OK);
        CHECK(host->update_bytes(me, game.notes, 4, std::string(301, 'x').data(), 301) ==
              LPL_ERROR_TOO_LARGE);
        CHECK(host->update(me, game.notes, 4, LPL_UPDATE_ADD, 1) == LPL_ERROR_ACCESS);
        CHECK(host->lookup(me, game.notes, 4, &number) == LPL_ERROR_ACCESS);
        CHECK(host->lookup_bytes(me, game.notes, 4, &old, &count) == LPL_OK);
        CHECK(std::string(static_cast<const char*>(old), count) == "note");
        CHECK(host->share_table(me, game.notes, 9) == LPL_OK);
    };
    Play play(set_up({&game.script}), row_of_boxes(1), small_world(), 1, check);
    play.run(1);
    CHECK(stored_in(play, first_box, "bag.name") == "Bo");
    CHECK(play.stage->tables().group(0) == 9);
    CHECK(!play.game->fault());

    Picture picture;
    Notices notices;
    SceneExtractor(play.stage->world(), play.stage->players(), play.plugins->declarations(), 8)
        .extract(picture, {}, metres(50), EntityId::none, 0);
    const lpl_picture view = picture.view(notices);
    const size_t field = lpl_picture_find_field(&view, "bag.name");
    REQUIRE(lpl_picture_value(&view, 0, field) == 2);
    CHECK(std::string(static_cast<const char*>(lpl_picture_bytes(&view, 0, field))) == "Bo");
    CHECK(lpl_picture_bytes(&view, 0, field + 1) == nullptr);
}

TEST_CASE("systems set bytes by commands, also on provisional ids, alike on any thread count") {
    std::set<uint64_t> hashes;
    for (const auto& [workers, check] : {std::pair(1U, false), {4U, false}, {2U, true}}) {
        BagGame game;
        game.script.start = [&](lpl_actor me) { host->give(me, first_box, game.bag); };
        game.each_row = [&](lpl_actor me) {
            const auto number = static_cast<uint32_t>(me.id);
            const std::string letters(150 + number, static_cast<char>('a' + number));
            host->set_elements(me, first_box, game.slots, number - 1, letters.data(), 1);
            host->update_bytes(me, game.notes, number, letters.data(), letters.size());
            const uint64_t made = spawn(me, 100.0 * number, 50);
            host->give(me, made, game.bag);
            host->set_bytes(me, made, game.data, letters.data(), letters.size());
        };
        Play play(set_up({&game.script}), row_of_boxes(3), small_world(), workers, check);
        play.run(1);
        CHECK(stored_in(play, first_box, "bag.slots") == "bbbbccccdddd");
        CHECK(stored_in(play, static_cast<uint64_t>(World::id_for(1, 2)), "bag.data") ==
              std::string(153, 'd'));
        const auto note = static_cast<BlobId>(play.stage->tables().find(0, 2).value());
        CHECK(play.stage->world().blobs().get(note).size() == 152);
        CHECK(!play.game->fault());
        hashes.insert(play.stage->hash());
    }
    CHECK(hashes.size() == 1);
}

TEST_CASE("a handler is refused what would take the world's values past their limit, until some are freed") {
    const bool check = GENERATE(false, true);
    BagGame game;
    const std::string letters(400, 'a');
    game.script.tick = [&, first_tick = uint64_t{0}](lpl_actor me) mutable {
        first_tick = first_tick == 0 ? host->tick(me) : first_tick;
        const auto set = [&](uint64_t entity, size_t count) {
            return host->set_bytes(me, entity, game.data, letters.data(), count);
        };
        if (host->tick(me) == first_tick) {
            const uint64_t made = spawn(me, 0, 50);
            host->give(me, first_box, game.bag);
            host->give(me, made, game.bag);
            CHECK(set(first_box, 400) == LPL_OK);
            CHECK(set(made, 400) == LPL_OK);
            CHECK(host->update_bytes(me, game.notes, 1, letters.data(), 201) == LPL_ERROR_FULL);
            CHECK(host->update_bytes(me, game.notes, 1, letters.data(), 200) == LPL_OK);
        } else if (host->tick(me) == first_tick + 1) {
            CHECK(host->set_elements(me, first_box, game.slots, 0, letters.data(), 1) == LPL_ERROR_FULL);
            CHECK(set(first_box, 400) == LPL_OK);
            CHECK(set(first_box, 300) == LPL_OK);
        } else {
            CHECK(host->set_elements(me, first_box, game.slots, 25, letters.data(), 1) == LPL_ERROR_FULL);
            CHECK(host->set_elements(me, first_box, game.slots, 24, letters.data(), 1) == LPL_OK);
        }
    };
    SimulationSettings settings = small_world();
    settings.game.max_value_bytes = 1000;
    Play play(set_up({&game.script}), row_of_boxes(1), settings, 1, check);
    play.run(3);
    CHECK(play.stage->world().value_bytes() == 800);
    CHECK(play.stage->tables().value_bytes() == 200);
    CHECK(!play.game->fault());
}

TEST_CASE("systems stop at the limit on the world's values, alike on any thread count") {
    const unsigned workers = GENERATE(1U, 4U);
    BagGame game;
    const std::string letters(400, 'a');
    game.script.start = [&](lpl_actor me) {
        for (uint64_t index = 0; index < 4; ++index) {
            host->give(me, first_box + index, game.bag);
        }
    };
    game.each_row = [&](lpl_actor me) {
        host->set_bytes(me, me.id, game.data, letters.data(), letters.size());
    };
    SimulationSettings settings = small_world();
    settings.game.max_value_bytes = 1000;
    Play play(set_up({&game.script}), row_of_boxes(4), settings, workers);
    play.run(3);
    for (uint64_t index = 0; index < 4; ++index) {
        CHECK(stored_in(play, first_box + index, "bag.data") == (index < 2 ? letters : ""));
    }
}

TEST_CASE("bytes that change in every tick take flat memory, and survive rollback and a restart") {
    BagGame game;
    game.script.tick = [&](lpl_actor me) {
        std::string value = std::to_string(host->tick(me));
        host->give(me, first_box, game.bag);
        host->update_bytes(me, game.notes, 1, value.data(), value.size());
        host->share_table(me, game.notes, host->tick(me));
        value.resize(LPL_MAX_FIELD_BYTES);
        host->set_bytes(me, first_box, game.data, value.data(), value.size());
    };
    Play play(set_up({&game.script}), row_of_boxes(1));
    StateRing ring(*play.stage, 8);
    std::vector<uint64_t> hashes{0};
    for (int tick = 1; tick <= 100; ++tick) {
        play.run(1);
        ring.capture();
        hashes.push_back(play.stage->hash());
    }
    CHECK(play.stage->world().blobs().memory_bytes() < 32 * size_t{LPL_MAX_FIELD_BYTES});

    ring.go_back_to(93);
    CHECK(play.stage->hash() == hashes[93]);
    CHECK(stored_in(play, first_box, "bag.data").starts_with("93"));
    Play restarted(set_up({&game.script}));
    REQUIRE(copy_state(*play.stage, *restarted.stage));
    CHECK(restarted.stage->hash() == hashes[93]);
    CHECK(stored_in(restarted, first_box, "bag.data") == stored_in(play, first_box, "bag.data"));
    restarted.run(7);
    CHECK(restarted.stage->hash() == hashes[100]);
}

TEST_CASE("an offline player's text comes back after the world has freed it") {
    BagGame game;
    std::string found;
    game.script.join = [&](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        found = seen_by(me, player->avatar, game.name);
        host->give(me, player->avatar, game.bag);
        host->set_bytes(me, player->avatar, game.name, "Ada", 3);
    };
    SimulationSettings settings = small_world();
    settings.max_absent_players = 1;
    Play play(set_up({&game.script}), {}, settings);
    play.stage.frame.joins = {PlayerId{1}};
    play.run(1);
    play.stage.frame.leaves = {PlayerId{1}};
    play.run(2);
    World& world = play.stage->world();
    world.mark_blobs();
    world.blobs().sweep();
    CHECK(world.blobs().size() == 0);
    play.stage.frame.joins = {PlayerId{1}};
    play.run(1);
    CHECK(found == "Ada");
}

TEST_CASE("damaged rows are refused, or give only values that their columns can hold") {
    BagGame game;
    game.script.start = [&](lpl_actor me) {
        host->give(me, first_box, game.bag);
        host->set_bytes(me, first_box, game.name, "Ada", 3);
        host->set_elements(me, first_box, game.slots, 1, "abcd", 1);
    };
    Play play(set_up({&game.script}), row_of_boxes(1));
    play.run(1);
    const World& world = play.stage->world();
    Bytes sound;
    ByteWriter out(sound);
    write_rows(out, world.copy_out(std::array{EntityId{first_box}}).rows, world.schema());
    size_t refused = 0;
    for (size_t at = 0; at < sound.size(); ++at) {
        for (const int flip : {0x01, 0x40, 0x80}) {
            Bytes damaged = sound;
            damaged[at] = static_cast<uint8_t>(damaged[at] ^ flip);
            ByteReader in(damaged);
            std::vector<Rows> rows;
            if (!read_rows(in, play.stage->row_configuration(), rows) || rows.empty()) {
                ++refused;
                continue;
            }
            for (const char* name : {"bag.name", "bag.slots"}) {
                const ColumnSpec& spec = *world.schema().find(name);
                REQUIRE(can_hold(spec.sharing, EntityView{&rows[0].chunk(), 0}.blob(spec.place)));
            }
        }
    }
    CHECK(refused != 0);
}

TEST_CASE("a field of bytes may grow, and any other change to its type is a loss that takes a new key") {
    const auto change_to = [](const char* type) {
        const auto schema = [](const std::string& of) {
            return parse_schema(std::vector<std::string>{"component bag", "field bag.name (" + of + ")"});
        };
        return compare_schemas(schema("text up to 8"), {}, schema(type), {});
    };
    CHECK(change_to("text up to 10").losses.empty());
    CHECK(change_to("text up to 10").keys.empty());
    for (const char* type : {"text up to 7", "bytes up to 8", "u64"}) {
        const SchemaChange change = change_to(type);
        CHECK(change.has_unintended_loss());
        CHECK(change.keys.key_of({StateKind::field, "bag.name"}) == "bag.name#2");
    }
}

TEST_CASE("a declaration with impossible lengths refuses the start") {
    const auto refusal_for = [](lpl_type type, uint32_t max_bytes, uint32_t element_bytes) {
        BagGame game;
        game.script.setup = [&] {
            game.bag = game.script.component("bag");
            game.add("value", type, max_bytes, element_bytes);
        };
        return refusal(set_up({&game.script}));
    };
    CHECK(refusal_for(LPL_TYPE_ARRAY, 0, 3).empty());
    CHECK_THAT(refusal_for(LPL_TYPE_TEXT, LPL_MAX_FIELD_BYTES + 1, 0), Catch::Contains("at most 65536"));
    CHECK_THAT(refusal_for(LPL_TYPE_ARRAY, 8, 0), Catch::Contains("needs element_bytes"));
    CHECK_THAT(refusal_for(LPL_TYPE_ARRAY, 8, 3), Catch::Contains("whole number of elements"));
}

TEST_CASE("one component can have 1,024 replicated fields, and a restart keeps them") {
    Script script;
    lpl_component_id wide{};
    script.setup = [&] {
        wide = script.component("wide");
        for (int index = 0; index < 1024; ++index) {
            script.field(wide, ("f" + std::to_string(index)).c_str(), LPL_TYPE_I64, index, LPL_PUBLIC);
        }
    };
    script.start = [&](lpl_actor me) { host->give(me, first_box, wide); };
    Play play(set_up({&script}), row_of_boxes(1));
    play.run(1);
    Play restarted(set_up({&script}));
    REQUIRE(copy_state(*play.stage, *restarted.stage));
    CHECK(restarted.value(first_box, "wide.f1023") == 1023);
}
