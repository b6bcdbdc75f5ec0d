#include "sim/game/schema.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using Catch::Contains;

namespace {

GameSchema schema_of(std::vector<std::string> lines) {
    lines.insert(lines.end(), {"plugin game", "component purse"});
    return parse_schema(lines);
}

StateName purse(const std::string& field) {
    return {StateKind::field, "purse." + field};
}

} // namespace

TEST_CASE("a field's type may change only to one that holds all of its values") {
    const auto [from, to, is_lossless] =
        GENERATE(table<std::string, std::string, bool>({{"i8", "i16", true},
                                                        {"u8", "i16", true},
                                                        {"u32", "u64", true},
                                                        {"u64", "entity", true},
                                                        {"fixed", "fixed", true},
                                                        {"i32", "i8", false},
                                                        {"i8", "u64", false},
                                                        {"u32", "i32", false},
                                                        {"u64", "i64", false},
                                                        {"i32", "fixed", false},
                                                        {"fixed", "i64", false},
                                                        {"i64", "rotation", false}}));
    CAPTURE(from, to);
    const GameSchema before = schema_of({"field purse.gold (" + from + ")"});
    const GameSchema now = schema_of({"field purse.gold (" + to + ")"});
    CHECK(compare_schemas(before, {}, now, {}).has_unintended_loss() == !is_lossless);

    Migrations migrations;
    migrations.conversions = {{"purse.gold", "u16"}};
    CHECK(compare_schemas(before, {}, now, migrations).has_unintended_loss() == !is_lossless);
    migrations.conversions.emplace("purse.gold", from);
    const SchemaChange allowed = compare_schemas(before, {}, now, migrations);
    CHECK((!allowed.has_unintended_loss() && allowed.keys.empty()));
}

TEST_CASE("a refusal lists each loss, and the value of storage.drop that it names lifts it") {
    const GameSchema before = schema_of({"field purse.gold (i32)", "field purse.gems (i32)", "component hat",
                                         "field hat.size (u8)", "timer game.bell", "table game.bell"});
    const GameSchema now = schema_of({"field purse.coins (i32)", "field purse.gems (u8)"});
    const std::string message = compare_schemas(before, {}, now, {}).refusal().message;
    CHECK_THAT(message, Contains("the field purse.gold (i32) is no longer declared") &&
                            Contains("the field purse.gems (i32) becomes u8") &&
                            Contains("the component hat") && Contains("the timer game.bell") &&
                            Contains("the table game.bell"));

    const size_t first = message.rfind('=') + 1;
    Migrations migrations;
    migrations.drops = parse_state_names(message.substr(first, message.size() - 1 - first)).value();
    CHECK(!compare_schemas(before, {}, now, migrations).has_unintended_loss());
    migrations.drops.erase({StateKind::table, "game.bell"});
    CHECK(compare_schemas(before, {}, now, migrations).has_unintended_loss());

    for (const char* wrong : {"purse.gold", "field:", "field", "plugin:game", "colour:red"}) {
        CHECK_THAT(parse_state_names(wrong).error().message, Contains(wrong));
    }
}

TEST_CASE("a rename applies once, also where the former name is used again") {
    const std::string name = GENERATE("coins", "money");
    const GameSchema first = schema_of({"field purse.gold (i32)"});
    const GameSchema second = schema_of({"field purse.gold (u8)", "field purse." + name + " (i64)"});
    Migrations migrations;
    migrations.renames = {{purse(name), "gold"}};
    const SchemaChange change = compare_schemas(first, {}, second, migrations);
    CHECK(change.losses.empty());
    CHECK(change.keys.key_of(purse(name)) == "purse.gold");
    CHECK(change.keys.key_of(purse("gold")) == "purse.gold#2");

    const SchemaChange again = compare_schemas(second, change.keys, second, migrations);
    CHECK((again.losses.empty() && again.notes.empty() && again.keys == change.keys));
}

TEST_CASE("a chain of renames shifts each field's values along") {
    Migrations migrations;
    migrations.renames = {{purse("b"), "a"}, {purse("c"), "b"}};
    const SchemaChange change =
        compare_schemas(schema_of({"field purse.a (i8)", "field purse.b (i8)"}), {},
                        schema_of({"field purse.b (i8)", "field purse.c (i8)"}), migrations);
    CHECK(change.losses.empty());
    CHECK((change.keys.key_of(purse("b")) == "purse.a" && change.keys.key_of(purse("c")) == "purse.b"));
}

TEST_CASE("a rename onto a field that the world has too would lose one of them") {
    Migrations migrations;
    migrations.renames = {{purse("coins"), "gold"}};
    CHECK(compare_schemas(schema_of({"field purse.gold (i8)", "field purse.coins (i8)"}), {},
                          schema_of({"field purse.coins (i8)"}), migrations)
              .has_unintended_loss());
}
