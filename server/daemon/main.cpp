#include "daemon/commands.hpp"

int main(int argc, char** argv) {
    return std::visit([](const auto& command) { return lpl::run(command); },
                      lpl::parse_command_line(argc, argv));
}
