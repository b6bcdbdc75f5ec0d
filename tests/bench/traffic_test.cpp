#include "network/traffic.hpp"

#include <catch2/catch.hpp>

using namespace lpl::bench;

TEST_CASE("traffic is whole only if each datagram arrives once, in its tick and at its peer") {
    const auto [fault, verdict] = GENERATE(table<std::string, std::string>({
        {"none", "whole"},
        {"input replaced by a duplicate", "1 of 6 inputs were lost in tick 1"},
        {"input from the last tick", "1 of 6 inputs were lost in tick 1"},
        {"input cut short", "1 of 6 inputs were lost in tick 1"},
        {"reply lost", "1 replies were lost"},
        {"reply at another peer", "1 replies were lost"},
        {"reply twice", "1 datagrams arrived twice"},
    }));
    Traffic traffic(6);
    traffic.begin_tick(0);
    const auto stale = traffic.input(5);
    traffic.begin_tick(1);
    for (uint32_t peer = 0; peer < 5; ++peer) {
        CHECK(traffic.hear_input(traffic.input(peer)) == peer);
    }
    const auto last = fault == "input from the last tick"
                          ? stale
                          : traffic.input(fault == "input replaced by a duplicate" ? 4 : 5);
    traffic.hear_input(std::span(last).first(last.size() - (fault == "input cut short" ? 1 : 0)));

    traffic.hear_reply(1, traffic.reply(1));
    if (fault != "reply lost") {
        traffic.hear_reply(fault == "reply at another peer" ? 3 : 4, traffic.reply(4));
    }
    if (fault == "reply twice") {
        traffic.hear_reply(4, traffic.reply(4));
    }
    const auto checked = traffic.check();
    INFO(fault);
    CHECK_THAT(checked ? "whole" : checked.error().message, Catch::StartsWith(verdict));
}
