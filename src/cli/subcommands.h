/* Each subcommand is a main() of its own, whose argv[0] is "tenure NAME". */
#ifndef TENURE_CLI_SUBCOMMANDS_H
#define TENURE_CLI_SUBCOMMANDS_H

int run_main(int argc, char **argv);
int audit_main(int argc, char **argv);
int inspect_main(int argc, char **argv);
int stats_main(int argc, char **argv);
int control_main(int argc, char **argv);
int memcheck_main(int argc, char **argv);
int report_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int compare_main(int argc, char **argv);

#endif
