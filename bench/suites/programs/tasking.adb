--  Works Ada's exceptions, finalization and tasks. In training nothing is raised, so every handler is cold.
with Ada.Command_Line;
with Ada.Environment_Variables;
with Ada.Exceptions; use Ada.Exceptions;
with Ada.Finalization;
with Ada.Text_IO; use Ada.Text_IO;
with GNAT.Traceback.Symbolic;

procedure Tasking is
   Part      : constant String := Ada.Command_Line.Argument (1);
   Training  : constant Boolean := Part = "train";
   Jammed    : exception;

   protected Tally is
      procedure Add (Amount : Integer);
      procedure Report (Name : String);
      entry Never;
   private
      Total : Integer := 0;
   end Tally;

   protected body Tally is
      procedure Add (Amount : Integer) is
      begin
         Total := Total + Amount;
      end Add;

      procedure Report (Name : String) is
      begin
         Put_Line ("ok " & Name & Total'Image);
         Total := 0;
      end Report;

      entry Never when Total < 0 is
      begin
         null;
      end Never;
   end Tally;

   type Guard is new Ada.Finalization.Limited_Controlled with null record;
   overriding procedure Finalize (Object : in out Guard) is
   begin
      Tally.Add (1);
   end Finalize;

   procedure Descend (Depth, Round : Natural) with No_Inline is
      Held : Guard;
   begin
      if Depth > 0 then
         Descend (Depth - 1, Round);
      elsif not Training and Round mod 100 = 0 then
         raise Jammed with "at the bottom";
      end if;
   end Descend;

   procedure Finalization is
   begin
      for Round in 1 .. 1000 loop
         begin
            Descend (Round mod 7, Round);
         exception
            when Error : Jammed => Tally.Add (1000 * Exception_Message (Error)'Length);
         end;
      end loop;
      Tally.Report ("finalization");
   end Finalization;

   --  The runtime raises these from its handlers of SIGFPE and SIGSEGV.
   procedure Signals is
      pragma Suppress (All_Checks);
      Cell    : access Integer := (if Training then new Integer'(1) else null) with Volatile;
      Divisor : Integer := Boolean'Pos (Training) with Volatile;
   begin
      for Round in 1 .. 100 loop
         declare
            Held : Guard;
         begin
            Tally.Add (if Round mod 2 = 0 then Cell.all else Round / Divisor);
         exception
            when Constraint_Error | Storage_Error => Tally.Add (1000);
         end;
      end loop;
      Tally.Report ("signals");
   end Signals;

   --  An exception in a rendezvous reaches both tasks, and an abort unwinds a task that waits.
   procedure Tasks is
      task Server is
         entry Serve;
      end Server;

      task body Server is
         Held : Guard;
      begin
         accept Serve do
            Descend (3, 0);
         end Serve;
      exception
         when Jammed => Tally.Never;
      end Server;
   begin
      Server.Serve;
   exception
      when Jammed =>
         select
            delay 0.05;
            Tally.Add (1000);
         then abort
            Tally.Never;
         end select;
         abort Server;
   end Tasks;

   procedure Save_Maps is
      Maps, Saved : File_Type;
   begin
      Open (Maps, In_File, "/proc/self/maps");
      Create (Saved, Out_File, Ada.Environment_Variables.Value ("MAPS"));
      while not End_Of_File (Maps) loop
         Put_Line (Saved, Get_Line (Maps));
      end loop;
      Close (Saved);
   end Save_Maps;
begin
   if Part = "traceback" then
      Descend (2, 0);
   end if;
   Save_Maps;
   Finalization;
   Signals;
   Tasks;
   Tally.Report ("tasks");
exception
   when Error : Jammed => Put_Line (GNAT.Traceback.Symbolic.Symbolic_Traceback (Error));
end Tasking;
