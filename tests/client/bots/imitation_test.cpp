#include "client/bots/imitation.hpp"

#include <catch2/catch.hpp>

#include <numbers>

using namespace lpl;

namespace {

BotDecision pressing(uint32_t buttons) {
    BotDecision decision;
    decision.input.buttons = buttons;
    return decision;
}

uint32_t next_buttons(Imitator& imitator) {
    lpl_input input = lpl_input_default();
    imitator.imitate(input);
    return input.buttons;
}

} // namespace

TEST_CASE("an imitator repeats decisions in order after its delay, and skips those that the log has lost") {
    DecisionLog log;
    Imitator imitator(log, 2);
    std::vector<uint32_t> pressed;
    for (uint32_t buttons = 1; buttons <= 5; ++buttons) {
        log.add(pressing(buttons));
        pressed.push_back(next_buttons(imitator));
    }
    CHECK(pressed == std::vector<uint32_t>{0, 0, 1, 2, 3});
    CHECK(next_buttons(imitator) == 3);

    for (uint32_t buttons = 6; buttons <= 200; ++buttons) {
        log.add(pressing(buttons));
    }
    CHECK(next_buttons(imitator) == 201 - DecisionLog::capacity);
}

TEST_CASE("an imitator aims and moves relative to its own heading, and sends a message once") {
    constexpr float quarter_turn = std::numbers::pi_v<float> / 2;
    BotDecision decision;
    decision.input.move_z = 1;
    decision.input.yaw = 0.25F;
    decision.input.pitch = -0.5F;
    decision.message = std::vector<uint8_t>{1, 2, 3};
    DecisionLog log;
    log.add(decision);

    Imitator imitator(log, 0);
    lpl_input input = lpl_input_default();
    input.yaw = quarter_turn;
    const std::vector<uint8_t>* const message = imitator.imitate(input);
    REQUIRE(message != nullptr);
    CHECK(message->size() == 3);
    CHECK(input.move_x == Approx(1));
    CHECK(input.move_z == Approx(0).margin(1e-6));
    CHECK(input.yaw == Approx(quarter_turn + 0.25F));
    CHECK(input.pitch == -0.5F);
    CHECK(imitator.imitate(input) == nullptr);
}

TEST_CASE("only a bot outside the playing field is led back") {
    PlayingField field;
    CHECK_FALSE(field.way_back({500, 0, 500}).has_value());
    field.include({90, 0, -10});
    field.include({110, 0, 10});
    CHECK_FALSE(field.way_back({95, 30, 5}).has_value());
    CHECK(field.way_back({100, 0, -20}).value_or(9.0F) == Approx(0).margin(1e-6));
    CHECK(field.way_back({0, 0, 0}).value_or(9.0F) == Approx(std::numbers::pi / 2));
}
