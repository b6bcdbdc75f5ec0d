// A plugin for clang-tidy, which otherwise matches every check against all of the system's headers, and then
// hides what it finds there. That, and parsing their functions' bodies, is most of its time.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class Narrower final : public clang::ASTConsumer {
    // Clang does not ask about those whose result or type it must work out.
    bool shouldSkipFunctionBody(clang::Decl* function) override {
        return function->getASTContext().getSourceManager().isInSystemHeader(function->getLocation());
    }

    void HandleTranslationUnit(clang::ASTContext& context) override {
        std::vector<clang::Decl*> ours;
        // What is precompiled is checked in another unit.
        for (clang::Decl* declaration : context.getTranslationUnitDecl()->noload_decls()) {
            // What a system macro declares in our file is ours.
            const clang::SourceLocation place = declaration->getLocation();
            if (place.isValid() && !context.getSourceManager().isInSystemHeader(place)) {
                ours.push_back(declaration);
            }
        }
        context.setTraversalScope(ours);
    }
};

class Action final : public clang::PluginASTAction {
    std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                          llvm::StringRef) override {
        compiler.getFrontendOpts().SkipFunctionBodies = true;
        return std::make_unique<Narrower>();
    }
    bool ParseArgs(const clang::CompilerInstance&, const std::vector<std::string>&) override { return true; }
    ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<Action> registration("lpl-tidy-scope", "skips system headers");

} // namespace
