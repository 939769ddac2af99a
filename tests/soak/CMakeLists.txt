horolog_add_program(soak SOURCES churn.cpp main.cpp)
target_include_directories(soak PRIVATE ${PROJECT_SOURCE_DIR}/bench)

# ThreadSanitizer cannot follow a threaded program into a child, so this is left to the plain build.
add_test(NAME "soak: two seconds" COMMAND soak 2 30000)
set_tests_properties("soak: two seconds" PROPERTIES LABELS build)
